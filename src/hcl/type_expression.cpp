#include "hcl/type_expression.h"

#include <map>

#include "base/error.h"

namespace inlay::hcl {
namespace {

[[noreturn]] void refuse(const Expr& expression) {
  throw Error({.summary = "not a type",
               .where = expression.where,
               .hint = "write, without quotes, string, number, bool, list(T), set(T), map(T), tuple([T]) or "
                       "object({ name = T })"});
}

Type read_object_type(const Object& object, AnyType any) {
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
  if (call->name == "object" && inner.as<Object>() != nullptr) return read_object_type(*inner.as<Object>(), any);
  if (call->name != "tuple" || inner.as<Tuple>() == nullptr) refuse(expression);

  std::vector<Type> members;
  for (const ExprPtr& item : inner.as<Tuple>()->items) members.push_back(read_type(*item, any));
  return Type::tuple(std::move(members));
}

}  // namespace inlay::hcl
