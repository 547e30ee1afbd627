#include "call/signature.h"

#include <stdexcept>

#include "base/error.h"
#include "base/strings.h"
#include "typing/typing.h"

namespace inlay::call {
namespace {

Type parse_type(std::string_view text) {
  if (text == "any") return {};
  if (text == "bool") return Type::boolean();
  if (text == "number") return Type::number();
  if (text == "string") return Type::string();
  static constexpr std::pair<std::string_view, Type::Kind> kCollections[] = {
      {"list(", Type::Kind::kList}, {"set(", Type::Kind::kSet}, {"map(", Type::Kind::kMap}};
  for (const auto& [opening, kind] : kCollections) {
    if (!text.starts_with(opening)) continue;
    return Type::collection(kind, parse_type(text.substr(opening.size(), text.size() - opening.size() - 1)));
  }
  throw std::logic_error("a signature names an unknown type");
}

Parameter parse_parameter(std::string_view name, std::string_view types) {
  std::vector<std::string_view> choices = split(types, " | ");
  Parameter parameter{.name = trim_end(name, "?."), .nullable = std::erase(choices, "null") > 0};
  if (choices.size() != 1) return parameter;
  if (choices.front() == "object") {
    parameter.shape = Parameter::Shape::kObject;
  } else if (choices.front() == "sequence") {
    parameter.shape = Parameter::Shape::kSequence;
  } else {
    parameter.type = parse_type(choices.front());
  }
  return parameter;
}

}  // namespace

Value Parameter::accept(const Value& argument) const {
  if (argument.is_null() && !nullable) {
    throw Error({.summary = "an argument is null",
                 .detail = fmt::format("\"{}\" needs a value", name),
                 .hint = "give it one, or test for null first"});
  }
  const bool fits = shape == Shape::kAny || (shape == Shape::kObject ? argument.is_map() : argument.is_seq());
  if (!fits && !argument.is_null()) {
    throw Error({.summary = "a value has the wrong type",
                 .detail = fmt::format("\"{}\" must be {}, not {}", name, shape == Shape::kObject ? "a map" : "a list",
                                       describe(argument.kind())),
                 .hint = "change the argument"});
  }
  return typing::convert(argument, type);
}

Signature::Signature(std::string_view text, Types types) {
  const size_t begin = text.find('(') + 1;
  const std::string_view list = text.substr(begin, text.find(") -> ") - begin);
  if (list.empty()) return;
  for (const std::string_view declaration : split(list, ", ")) {
    const size_t colon = declaration.find(": ");
    const std::string_view name = declaration.substr(0, colon);
    const std::string_view type = declaration.substr(colon + 2);
    parameters_.push_back(types == Types::kHcl ? parse_parameter(name, type) : Parameter{name, type});
    variadic_ = name.ends_with("...");
    if (!variadic_ && !name.ends_with('?')) ++required_;
  }
}

}  // namespace inlay::call
