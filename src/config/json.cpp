#include "formats/json.h"

#include "base/functional.h"
#include "config/reader.h"
#include "formats/hcl1/hcl1.h"
#include "hcl/hcl.h"

namespace inlay::config {
namespace {

using formats::hcl1::Item;
using formats::hcl1::Term;

hcl::ExprPtr make_expression(decltype(hcl::Expr::node) node, const Range& where) {
  return std::make_unique<hcl::Expr>(hcl::Expr{std::move(node), where});
}

/// Parses the text of a string. It goes under the file's name, since relative paths start there.
hcl::ExprPtr parse_string(const Term& term, hcl::ExprPtr (*parse)(const SourcePtr&)) {
  try {
    hcl::ExprPtr parsed = parse(make_source(term.where.file->name(), term.text));
    auto* parts = std::get_if<hcl::TemplateExpr>(&parsed->node);
    if (parts != nullptr && parts->parts.size() == 1 && term.text.starts_with("${")) {
      return make_expression(hcl::Enclosed{std::move(parts->parts.front())}, term.where);
    }
    parsed->where = term.where;
    return parsed;
  } catch (Error& error) {
    for (Diagnostic& diagnostic : error.diagnostics()) diagnostic.where = term.where;
    throw;
  }
}

hcl::ExprPtr literal(const Term& term) {
  return make_expression(hcl::Constant{formats::parse_json(term.where.text())}, term.where);
}

hcl::ExprPtr expression(const Term& term) {
  if (term.kind == Term::Kind::kString) return parse_string(term, hcl::parse_template);
  if (term.is_scalar()) return literal(term);
  if (term.kind == Term::Kind::kList) {
    hcl::Tuple tuple;
    for (const Term& element : term.elements) tuple.items.push_back(expression(element));
    return make_expression(std::move(tuple), term.where);
  }
  hcl::ObjectExpr object;
  for (const Item& item : term.items) {
    const formats::hcl1::Word& key = item.keys.front();
    object.items.push_back({make_expression(hcl::Constant{Value::text(key.text)}, key.where), expression(item.value)});
  }
  return make_expression(std::move(object), term.where);
}

/// A block, or a level of labels, is an object or an array of objects.
void each_object(const Term& term, FunctionRef<void(const Term&)> visit) {
  if (term.kind == Term::Kind::kObject) return visit(term);
  if (term.kind == Term::Kind::kNull) return;
  if (term.kind != Term::Kind::kList) {
    throw Error({.summary = "a block must be an object or an array of objects",
                 .where = term.where,
                 .hint = "write its keys inside { }"});
  }
  for (const Term& element : term.elements) each_object(element, visit);
}

enum class BlockLabel { kNone, kOne };

void add_blocks(const Item& item, BlockLabel label, FunctionRef<hcl::Body(const Term&)> read, hcl::Body& body) {
  const formats::hcl1::Word& type = item.keys.front();
  each_object(item.value, [&](const Term& outer) {
    if (label == BlockLabel::kNone) return body.blocks.push_back({type.text, {}, type.where, read(outer)});
    for (const Item& labelled : outer.items) {
      const formats::hcl1::Word& name = labelled.keys.front();
      each_object(labelled.value,
                  [&](const Term& inner) { body.blocks.push_back({type.text, {name.text}, name.where, read(inner)}); });
    }
  });
}

void add_attribute(const Item& item, hcl::ExprPtr value, hcl::Body& body) {
  const formats::hcl1::Word& key = item.keys.front();
  if (key.text != "//") body.attributes.push_back({key.text, key.where, std::move(value)});
}

hcl::Body attributes(const Term& object) {
  hcl::Body body;
  for (const Item& item : object.items) add_attribute(item, expression(item.value), body);
  return body;
}

hcl::Body variable(const Term& object) {
  hcl::Body body;
  const auto read_attributes = [](const Term& term) { return attributes(term); };
  for (const Item& item : object.items) {
    const std::string& name = item.keys.front().text;
    if (name == "validation") {
      add_blocks(item, BlockLabel::kNone, read_attributes, body);
    } else {
      add_attribute(item, name == "type" ? parse_string(item.value, hcl::parse_expression) : literal(item.value), body);
    }
  }
  return body;
}

hcl::Body block_body(const Term& object, const Key& block) {
  hcl::Body body;
  const bool at_top = block.name.empty();
  for (const Item& item : object.items) {
    const std::string& name = item.keys.front().text;
    const Key* key = block.find(name);
    if (at_top && name == "variable") {
      add_blocks(item, BlockLabel::kOne, [](const Term& term) { return variable(term); }, body);
    } else if (at_top && (name == "locals" || name == "variables")) {
      add_blocks(item, BlockLabel::kNone, [](const Term& term) { return attributes(term); }, body);
    } else if (key != nullptr && key->is_block()) {
      const BlockLabel label = key->shape() == Shape::kLabelledBlock ? BlockLabel::kOne : BlockLabel::kNone;
      add_blocks(item, label, [&](const Term& term) { return block_body(term, *key); }, body);
    } else if (name != "//") {
      add_attribute(item, expression(item.value), body);
    }
  }
  return body;
}

}  // namespace

hcl::Body parse_json_body(const SourcePtr& source, const Key& schema) {
  return block_body(formats::hcl1::parse_plain_json(source), schema);
}

}  // namespace inlay::config
