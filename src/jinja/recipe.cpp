#include "jinja/recipe.h"

#include "jinja/guard.h"
#include "value/text.h"

namespace inlay::jinja {
namespace {

struct UnknownCell final : Cell {
  explicit UnknownCell(Value value) : unknown(std::move(value)) {}

  Value unknown;
};

const UnknownCell* find_recipe(const Object& object) {
  return object.kind() == Object::Kind::kUnknown ? dynamic_cast<const UnknownCell*>(object.cell()) : nullptr;
}

}  // namespace

Object with_recipe(const Value& unknown) {
  return Object::holding(Object::Kind::kUnknown, new UnknownCell(unknown)).marked(unknown.deep_mark());
}

Value recipe_of(const Object& unknown) {
  const UnknownCell* recipe = find_recipe(unknown);
  return recipe != nullptr ? recipe->unknown : Value::unknown({});
}

Object without_recipe(const Object& unresolved) {
  return find_recipe(unresolved) != nullptr ? Object::unknown().marked(unresolved.mark()) : unresolved;
}

std::optional<Object> recipe_member(const Object& subject, const Object& key) {
  const UnknownCell* recipe = find_recipe(subject);
  if (recipe == nullptr || !key.is_text() || key.mark().secret()) return std::nullopt;
  return with_recipe(unknown_member(recipe->unknown, std::string(key.as_text()), {})).marked(subject.mark());
}

std::optional<Object> recipe_of_joined(const Object& joined, std::span<const Object> parts) {
  if (joined.kind() != Object::Kind::kUnknown) return std::nullopt;
  TextBuilder text;
  for (const Object& part : parts) {
    if (!part.is_text() && part.kind() != Object::Kind::kUnknown) return std::nullopt;
    text.append(to_value(part));
  }
  return with_recipe(std::move(text).finish());
}

}  // namespace inlay::jinja
