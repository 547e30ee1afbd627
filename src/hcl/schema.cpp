#include "hcl/schema.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "base/suggest.h"

namespace inlay::hcl {
namespace {

void allow(const Block& block, Names names, const std::string& name, const Range& where, Literal summary) {
  if (std::ranges::find(names, name) != names.end()) return;
  throw Error({.summary = summary,
               .where = where,
               .detail = fmt::format("a {} block takes {}", block.type, std::empty(names) ? "none" : join(names, ", ")),
               .suggestion = suggest(name, names),
               .hint = "rename or remove it"});
}

[[noreturn]] void refuse(const Expr& expression) {
  throw Error({.summary = "not a type",
               .where = expression.where,
               .hint = "write, without quotes, string, number, bool, list(T), set(T), map(T), tuple([T]) or "
                       "object({ name = T })"});
}

Type read_object_type(const ObjectExpr& object, AnyType any) {
  std::map<std::string, Type> sorted;
  for (const auto& [key, value] : object.items) {
    const auto* name = key->as<Constant>();
    if (name == nullptr || !name->value.is_text()) refuse(*key);
    sorted[name->value.as_text()] = read_type(*value, any);
  }
  std::vector<std::string> names;
  std::vector<Type> members;
  for (const auto& [name, member] : sorted) {
    names.push_back(name);
    members.push_back(member);
  }
  return Type::object(std::move(names), std::move(members));
}

}  // namespace

void allow_attributes(const Block& block, Names names) {
  for (const Attribute& attribute : block.body.attributes) {
    allow(block, names, attribute.name, attribute.where, "unknown attribute");
  }
}

void allow_blocks(const Block& block, Names types) {
  for (const Block& inner : block.body.blocks) allow(block, types, inner.type, inner.where, "unknown block");
}

void expect_labels(const Block& block, size_t count) {
  if (block.labels.size() == count) return;
  throw Error({.summary = "wrong number of labels",
               .where = block.where,
               .detail = fmt::format("a {} block takes {}", block.type, counted(count, "label")),
               .hint = "labels are the quoted names before the {"});
}

const Expr& required_attribute(const Block& block, std::string_view name) {
  if (const Attribute* attribute = block.body.attribute(name)) return *attribute->value;
  throw Error({.summary = "an attribute is missing",
               .where = block.where,
               .detail = fmt::format("a {} block needs \"{}\"", block.type, name),
               .hint = "add it"});
}

Type read_type(const Expr& expression, AnyType any) {
  if (const auto* word = expression.as<Name>()) {
    if (word->name == "string") return Type::string();
    if (word->name == "number") return Type::number();
    if (word->name == "bool") return Type::boolean();
    if (word->name == "any" && any == AnyType::kAllowed) return {};
  }
  const auto* call = expression.as<FunctionCall>();
  if (call == nullptr || call->arguments.size() != 1) refuse(expression);

  const Expr& inner = *call->arguments.front();
  if (call->name == "list") return Type::collection(Type::Kind::kList, read_type(inner, any));
  if (call->name == "set") return Type::collection(Type::Kind::kSet, read_type(inner, any));
  if (call->name == "map") return Type::collection(Type::Kind::kMap, read_type(inner, any));
  if (call->name == "object" && inner.as<ObjectExpr>() != nullptr)
    return read_object_type(*inner.as<ObjectExpr>(), any);
  if (call->name != "tuple" || inner.as<Tuple>() == nullptr) refuse(expression);

  return Type::tuple(
      vector_of<Type>(inner.as<Tuple>()->items, [&](const ExprPtr& item) { return read_type(*item, any); }));
}

}  // namespace inlay::hcl
