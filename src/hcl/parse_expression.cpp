#include <utility>

#include "base/strings.h"
#include "hcl/scanner.h"
#include "typing/number.h"

namespace inlay::hcl {
namespace {

struct Spelling {
  std::string_view token;
  Operator op;
  int precedence;
};

/// A token stands before those that it starts with.
constexpr Spelling kBinaryOperators[] = {
    {"||", Operator::kOr, 1},       {"&&", Operator::kAnd, 2},         {"==", Operator::kEqual, 3},
    {"!=", Operator::kNotEqual, 3}, {"<=", Operator::kLessOrEqual, 4}, {">=", Operator::kGreaterOrEqual, 4},
    {"<", Operator::kLess, 4},      {">", Operator::kGreater, 4},      {"+", Operator::kAdd, 5},
    {"-", Operator::kSubtract, 5},  {"*", Operator::kMultiply, 6},     {"/", Operator::kDivide, 6},
    {"%", Operator::kModulo, 6},
};

const Spelling* peek_operator(Scanner& scanner) {
  scanner.next();
  for (const Spelling& spelling : kBinaryOperators) {
    if (scanner.rest().starts_with(spelling.token)) return &spelling;
  }
  return nullptr;
}

bool sees_digit(Scanner& scanner) { return !scanner.at_end() && is_digit(scanner.rest().front()); }

/// HCL takes digits, dots and exponents greedily, but for last dots.
size_t number_length(std::string_view text) {
  const auto digit_at = [&](size_t i) { return i < text.size() && is_digit(text[i]); };
  size_t length = 0;
  while (length < text.size()) {
    const bool has_sign = length + 1 < text.size() && (text[length + 1] == '+' || text[length + 1] == '-');
    const size_t exponent_digit = length + (has_sign ? 2 : 1);
    if (digit_at(length) || text[length] == '.') {
      ++length;
    } else if ((text[length] == 'e' || text[length] == 'E') && digit_at(exponent_digit)) {
      length = exponent_digit;
    } else {
      break;
    }
  }
  return trim_end(text.substr(0, length), ".").size();
}

ExprPtr read_number(Scanner& scanner) {
  const size_t begin = scanner.next();
  scanner.advance(number_length(scanner.rest()));
  const Range where = scanner.since(begin);
  try {
    if (std::optional<Value> number = typing::parse_number(where.text())) return make_expr(Constant{*number}, where);
  } catch (Error& error) {
    error.locate(where);
    throw;
  }
  throw Error({.summary = "not a number", .where = where, .hint = "put an address or a version in quotes"});
}

FunctionCall read_call(Scanner& scanner, const Range& name) {
  const Scanner::Level level(scanner, Newlines::kIgnored);
  FunctionCall call{.name = std::string(name.text()), .name_where = name};
  while (!scanner.sees(")")) {
    call.arguments.push_back(read_expression(scanner));
    call.expands_last = scanner.take("...");
    if (call.expands_last || !scanner.take(",")) break;
  }
  scanner.expect(")", "expected a comma or )", "separate arguments with commas, and close the call");
  return call;
}

ExprPtr read_word(Scanner& scanner) {
  const size_t begin = scanner.next();
  const std::string_view word = scanner.take_identifier();
  if (word.empty()) {
    scanner.fail("expected an expression", scanner.sees("'") ? Literal("strings take double quotes")
                                                             : "write a value such as \"text\", 1, [] or var.name");
  }
  const Range where = scanner.since(begin);
  if (scanner.take("(")) {
    FunctionCall call = read_call(scanner, where);
    return make_expr(std::move(call), scanner.since(begin));
  }
  if (word == "true" || word == "false") return make_expr(Constant{Value::boolean(word == "true")}, where);
  if (word == "null") return make_expr(Constant{}, where);
  return make_expr(Name{std::string(word)}, where);
}

ExprPtr read_for(Scanner& scanner, size_t begin, For::Yield yield) {
  const Scanner::Level level(scanner, Newlines::kIgnored);
  For loop = read_loop_header(scanner);
  loop.yield = yield;
  scanner.expect(":", "expected : after the collection", "write it like [for x in list : x]");
  loop.value = read_expression(scanner);
  if (yield == For::Yield::kObject) {
    scanner.expect("=>", "expected => after the key", "write it like {for x in list : x => 1}");
    loop.key = std::exchange(loop.value, read_expression(scanner));
    if (scanner.take("...")) loop.yield = For::Yield::kGroups;
  }
  if (scanner.take_keyword("if")) loop.filter = read_expression(scanner);
  scanner.expect(yield == For::Yield::kTuple ? "]" : "}", "expected the end of the for expression",
                 "write [for x in list : x] for a list, and {for x in list : x => 1} for a map");
  return make_expr(std::move(loop), scanner.since(begin));
}

ExprPtr read_tuple(Scanner& scanner, size_t begin) {
  const Scanner::Level level(scanner, Newlines::kIgnored);
  if (scanner.take_keyword("for")) return read_for(scanner, begin, For::Yield::kTuple);
  Tuple tuple;
  while (!scanner.sees("]")) {
    tuple.items.push_back(read_expression(scanner));
    if (!scanner.take(",")) break;
  }
  scanner.expect("]", "expected a comma or ]", "separate elements with commas, and close the list");
  return make_expr(std::move(tuple), scanner.since(begin));
}

ExprPtr read_key(Scanner& scanner) {
  ExprPtr key = read_expression(scanner);
  const std::string_view written = key->where.text();
  if (identifier_length(written) == written.size()) return make_expr(Constant{Value::text(written)}, key->where);
  const auto* path = key->as<Traversal>();
  if (path != nullptr && path->root->as<Name>() != nullptr && static_steps(*path) == path->steps.size()) {
    throw Error({.summary = "this key could be a name with dots or a reference",
                 .where = key->where,
                 .hint = "put a name in quotes, and a reference in parentheses"});
  }
  return key;
}

ExprPtr read_object(Scanner& scanner, size_t begin) {
  const Scanner::Level level(scanner, Newlines::kMatter);
  scanner.take_newlines();
  if (scanner.take_keyword("for")) return read_for(scanner, begin, For::Yield::kObject);
  ObjectExpr object;
  while (!scanner.sees("}") && !scanner.at_end()) {
    ExprPtr key = read_key(scanner);
    if (!scanner.take(":")) scanner.expect("=", "expected = after the key", "write it like { key = value }");
    object.items.push_back({std::move(key), read_expression(scanner)});
    const bool has_comma = scanner.take(",");
    if (!scanner.take_newlines() && !has_comma) break;
  }
  scanner.expect("}", "expected a comma, a new line or }", "separate the entries, and close the map");
  return make_expr(std::move(object), scanner.since(begin));
}

ExprPtr read_primary(Scanner& scanner) {
  const size_t begin = scanner.next();
  if (scanner.sees("\"")) return read_quoted(scanner);
  if (scanner.sees("<<")) return read_heredoc(scanner);
  if (sees_digit(scanner)) return read_number(scanner);
  if (scanner.take("[")) return read_tuple(scanner, begin);
  if (scanner.take("{")) return read_object(scanner, begin);
  if (!scanner.take("(")) return read_word(scanner);

  const Scanner::Level level(scanner, Newlines::kIgnored);
  ExprPtr inner = read_expression(scanner);
  scanner.expect(")", "expected )", "close the parenthesis");
  return make_expr(Enclosed{std::move(inner)}, scanner.since(begin));
}

bool take_dot(Scanner& scanner) { return !scanner.sees("...") && scanner.take("."); }

/// `.name` or `.0`, after the dot.
TraversalStep read_dotted_step(Scanner& scanner, size_t begin) {
  if (sees_digit(scanner)) {
    ExprPtr index = read_number(scanner);
    if (index->where.text().find('.') != std::string_view::npos) {
      throw Error({.summary = "two indexes in a row need brackets", .where = index->where, .hint = "write [0][1]"});
    }
    return {.kind = TraversalStep::Kind::kIndex, .key = std::move(index), .where = scanner.since(begin)};
  }
  const std::string_view name = scanner.take_identifier();
  if (name.empty()) scanner.fail("expected a name after the dot", "write other keys in brackets: [\"a b\"]");
  const Range where = scanner.since(begin);
  return {
      .kind = TraversalStep::Kind::kAttribute, .key = make_expr(Constant{Value::text(name)}, where), .where = where};
}

/// `[key]` or `[*]`, after the bracket.
TraversalStep read_bracketed_step(Scanner& scanner, size_t begin) {
  const Scanner::Level level(scanner, Newlines::kIgnored);
  ExprPtr key = scanner.take("*") ? nullptr : read_expression(scanner);
  scanner.expect("]", "expected ]", "close the index");
  const TraversalStep::Kind kind = key ? TraversalStep::Kind::kIndex : TraversalStep::Kind::kSplat;
  return {.kind = kind, .key = std::move(key), .where = scanner.since(begin)};
}

/// `[*]` reaches to the end of the traversal, and `.*` over the dotted steps that follow it.
std::vector<TraversalStep> read_steps(Scanner& scanner) {
  std::vector<TraversalStep> steps;
  std::vector<size_t> full_splats;
  size_t dotted_splat = 0;
  bool in_dotted_splat = false;
  while (true) {
    const size_t begin = scanner.next();
    if (scanner.take("[")) {
      in_dotted_splat = false;
      steps.push_back(read_bracketed_step(scanner, begin));
      if (steps.back().kind == TraversalStep::Kind::kSplat) full_splats.push_back(steps.size() - 1);
    } else if (!take_dot(scanner)) {
      break;
    } else if (!in_dotted_splat && scanner.take("*")) {
      dotted_splat = steps.size();
      in_dotted_splat = true;
      steps.push_back({.kind = TraversalStep::Kind::kSplat, .where = scanner.since(begin)});
    } else {
      steps.push_back(read_dotted_step(scanner, begin));
      if (in_dotted_splat) ++steps[dotted_splat].reach;
    }
    scanner.count_item();
  }
  for (const size_t index : full_splats) steps[index].reach = steps.size() - index - 1;
  return steps;
}

ExprPtr read_operand(Scanner& scanner) {
  scanner.count_item();
  const size_t begin = scanner.next();
  if (const bool negates = scanner.take("-"); negates || scanner.take("!")) {
    const Scanner::Level level(scanner, scanner.newlines());
    ExprPtr operand = read_operand(scanner);
    return make_expr(Unary{negates ? Operator::kNegate : Operator::kNot, std::move(operand)}, scanner.since(begin));
  }
  ExprPtr root = read_primary(scanner);
  std::vector<TraversalStep> steps = read_steps(scanner);
  if (steps.empty()) return root;
  return make_expr(Traversal{std::move(root), std::move(steps)}, scanner.since(begin));
}

/// Takes the operators that bind tighter than `floor`.
ExprPtr read_operations(Scanner& scanner, int floor) {
  const size_t begin = scanner.next();
  ExprPtr left = read_operand(scanner);
  const Spelling* next = peek_operator(scanner);
  while (next != nullptr && next->precedence > floor) {
    const int precedence = next->precedence;
    Chain chain{.first = std::move(left)};
    for (; next != nullptr && next->precedence == precedence; next = peek_operator(scanner)) {
      scanner.take(next->token);
      chain.links.push_back({next->op, read_operations(scanner, precedence)});
    }
    left = make_expr(std::move(chain), scanner.since(begin));
  }
  return left;
}

}  // namespace

ExprPtr read_expression(Scanner& scanner) {
  const size_t begin = scanner.next();
  ExprPtr condition = read_operations(scanner, 0);
  if (!scanner.take("?")) return condition;

  const Scanner::Level level(scanner, scanner.newlines());
  ExprPtr if_true = read_expression(scanner);
  scanner.expect(":", "expected : and the value for false", "write it like condition ? a : b");
  ExprPtr if_false = read_expression(scanner);
  return make_expr(Conditional{std::move(condition), std::move(if_true), std::move(if_false)}, scanner.since(begin));
}

For read_loop_header(Scanner& scanner) {
  const auto read_name = [&] {
    const std::string_view name = scanner.take_identifier();
    if (name.empty()) scanner.fail("expected a name after for", "write for x in list; quote a key that is named for");
    return std::string(name);
  };
  For loop{.value_name = read_name()};
  if (scanner.take(",")) loop.key_name = std::exchange(loop.value_name, read_name());
  if (!scanner.take_keyword("in")) scanner.fail("expected the word in", "write for x in list");
  loop.collection = read_expression(scanner);
  return loop;
}

size_t static_steps(const Traversal& traversal) {
  size_t count = 0;
  for (const TraversalStep& step : traversal.steps) {
    if (!step.key || step.key->as<Constant>() == nullptr) break;
    ++count;
  }
  return count;
}

}  // namespace inlay::hcl
