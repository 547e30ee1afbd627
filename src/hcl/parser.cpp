#include <map>

#include "hcl/hcl.h"
#include "hcl/scanner.h"

namespace inlay::hcl {
namespace {

Body read_body(Scanner& scanner);

std::string read_label(Scanner& scanner) {
  scanner.count_item();
  if (!scanner.sees("\"")) {
    const std::string_view word = scanner.take_identifier();
    if (word.empty())
      scanner.fail("expected = or {", "write an attribute as name = value, and a block as name { ... }");
    return std::string(word);
  }
  const ExprPtr label = read_quoted(scanner);
  if (const auto* constant = label->as<Constant>()) return constant->value.as_text();
  throw Error({.summary = "a block's label cannot be computed",
               .where = label->where,
               .hint = "write it out, or make the block with dynamic and its labels attribute"});
}

Body read_one_line_body(Scanner& scanner) {
  Body body;
  if (scanner.sees("}")) return body;
  const size_t begin = scanner.next();
  const std::string_view name = scanner.take_identifier();
  const Range where = scanner.since(begin);
  if (name.empty() || !scanner.take("=")) {
    scanner.fail("a block on one line can hold only one attribute", "start a new line after the {");
  }
  body.attributes.push_back({std::string(name), where, read_expression(scanner)});
  if (!scanner.sees("}")) {
    scanner.fail("a block on one line can hold only one attribute",
                 "close it on the same line, or start a new line after the { and after each attribute");
  }
  return body;
}

Block read_block(Scanner& scanner, std::string_view type, size_t begin) {
  scanner.count_item();
  Block block{.type = std::string(type)};
  while (!scanner.sees("{")) block.labels.push_back(read_label(scanner));
  block.where = scanner.since(begin);
  scanner.take("{");

  const Scanner::Level level(scanner, Newlines::kMatter);
  block.body = scanner.take_newlines() || scanner.at_end() ? read_body(scanner) : read_one_line_body(scanner);
  if (!scanner.take("}")) throw Error({.summary = "a block is never closed", .where = block.where, .hint = "add a }"});
  return block;
}

/// A block that does not parse has no known end, so it is taken to reach to the next variable.
Block read_variable_block(Scanner& scanner, size_t begin) {
  const std::string_view rest = scanner.rest();
  try {
    return read_block(scanner, "variable", begin);
  } catch (Error& error) {
    if (rest.substr(0, rest.find("\nvariable ")).find("sensitive") != std::string_view::npos) conceal(error);
    throw;
  }
}

Body read_body(Scanner& scanner) {
  Body body;
  std::map<std::string_view, size_t> attribute_at;
  scanner.take_newlines();
  while (!scanner.at_end() && !scanner.sees("}")) {
    const size_t begin = scanner.next();
    const std::string_view name = scanner.take_identifier();
    if (name.empty()) {
      scanner.fail("expected an attribute or a block",
                   "start it with a name that is not quoted; for other keys write a map: name = { \"a.b\" = 1 }");
    }
    const Range where = scanner.since(begin);
    if (!scanner.take("=")) {
      body.blocks.push_back(name == "variable" ? read_variable_block(scanner, begin)
                                               : read_block(scanner, name, begin));
    } else if (const auto [first, is_new] = attribute_at.try_emplace(name, body.attributes.size()); is_new) {
      body.attributes.push_back({std::string(name), where, read_expression(scanner)});
    } else {
      throw Error({.summary = "an attribute is set twice",
                   .where = where,
                   .hint = "remove one of the two",
                   .notes = {"it was first set at " + body.attributes[first->second].where.place()}});
    }
    if (!scanner.take_newlines() && !scanner.at_end()) {
      scanner.fail("expected the end of the line", "put each attribute and block on a line of its own, with no comma");
    }
  }
  return body;
}

}  // namespace

Body parse_body(const SourcePtr& source) {
  Scanner scanner(source);
  refuse_cr_line_ends(*source);
  Body body = read_body(scanner);
  if (!scanner.at_end()) scanner.fail("this } closes no block", "remove it, or add the { that is missing above");
  return body;
}

ExprPtr parse_expression(const SourcePtr& source) {
  Scanner scanner(source);
  const Scanner::Level level(scanner, Newlines::kIgnored);
  ExprPtr expression = read_expression(scanner);
  if (!scanner.at_end()) scanner.fail("extra text after the expression", "look for a missing operator or quote");
  return expression;
}

ExprPtr parse_template(const SourcePtr& source) {
  Scanner scanner(source);
  return read_bare_template(scanner);
}

}  // namespace inlay::hcl
