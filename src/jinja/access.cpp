#include <algorithm>

#include "formats/unicode.h"
#include "jinja/builtin.h"
#include "jinja/python.h"
#include "jinja/text.h"

namespace inlay::jinja {
namespace {

/// A negative index counts from the end.
std::optional<size_t> position_in(size_t size, int64_t index) {
  if (index < 0) index += static_cast<int64_t>(size);
  if (index < 0 || static_cast<size_t>(index) >= size) return std::nullopt;
  return index;
}

std::optional<Slot> find_item(const Object& object, const Object& key) {
  if (object.is_dict()) return find_key(object, key);
  if (!key.is_small_whole() || !(object.is_sequence() || object.is_text())) return std::nullopt;
  const std::optional<size_t> position = position_in(length(object), key.as_integer());
  if (!position) return std::nullopt;
  if (object.is_sequence()) return object.items()[*position];
  const std::string_view text = object.as_text();
  return Object::text(first_characters(text.substr(first_characters(text, *position).size()), 1));
}

/// The positions that a slice picks.
struct Stride {
  int64_t start;
  int64_t step;
  int64_t count = 0;

  Stride(size_t items, const Object& from, const Object& to, const Object& by) {
    const auto size = static_cast<int64_t>(items);
    step = by.is_none() ? 1 : std::clamp(by.as_integer(), -size - 1, size + 1);
    if (step == 0)
      throw Error({.summary = "a slice cannot step by zero", .hint = "give another step, or leave it out"});
    const int64_t low = step > 0 ? 0 : -1;
    const int64_t high = size + low;
    const auto bound = [&](const Object& given, int64_t fallback) {
      if (given.is_none()) return fallback;
      const int64_t index = given.as_integer();
      return std::clamp(index < 0 ? index + size : index, low, high);
    };
    start = bound(from, step > 0 ? low : high);
    const int64_t distance = bound(to, step > 0 ? high : low) - start;
    if (distance != 0 && (distance > 0) == (step > 0)) count = (std::abs(distance) - 1) / std::abs(step) + 1;
  }

  size_t operator[](int64_t turn) const { return static_cast<size_t>(start + turn * step); }
};

std::string slice_text(std::string_view text, const Stride& stride) {
  if (stride.step == 1) {
    text.remove_prefix(first_characters(text, stride[0]).size());
    return std::string(first_characters(text, static_cast<size_t>(stride.count)));
  }
  const TextParts all = characters(text);
  std::string picked;
  for (int64_t turn = 0; turn < stride.count; ++turn) picked += all[stride[turn]];
  return picked;
}

/// The tuples of `groupby` have names for their two parts.
std::optional<Slot> find_group_part(const Object& object, std::string_view name) {
  if (object.kind() != Object::Kind::kTuple || object.items().size() != 2) return std::nullopt;
  if (name != "grouper" && name != "list") return std::nullopt;
  return object.items()[name == "list" ? 1 : 0];
}

}  // namespace

bool is_iterable(const Object& object) { return object.is_sequence() || object.is_dict() || object.is_text(); }

Items iterate(const Object& object) {
  if (object.is_sequence()) {
    spend(object.items().size());
    return object.items();
  }
  Items items;
  if (object.is_dict()) {
    spend(object.table().size());
    for (const Pair& pair : object.table()) items.emplace_back(pair.key);
  } else if (object.is_text()) {
    for (const std::string_view character : characters(object.as_text())) items.emplace_back(Object::text(character));
  } else {
    throw_wrong_type("a list, dict or str to go through", object);
  }
  return items;
}

size_t length(const Object& object) {
  if (object.is_text()) return character_count(object.as_text());
  if (!is_iterable(object)) throw_wrong_type("a list, dict or str to measure", object);
  return object.is_dict() ? object.table().size() : object.items().size();
}

std::optional<Slot> find_key(const Object& dict, const Object& key) {
  if (!dict.is_dict()) throw_wrong_type("a dict", dict);
  const Dict& cell = *static_cast<const Dict*>(dict.cell());
  if (const Slot* value = key.is_text() ? cell.table.find(key.as_text()) : cell.table.find(key)) return *value;
  return cell.source && key.is_text() ? cell.source->find(key.as_text()) : std::nullopt;
}

std::optional<Slot> find_attribute(const Object& object, std::string_view name) {
  if (const Builtin* method = find_method(object, name)) return make_special<BuiltinFunction>(*method, object);
  if (auto* special = object.special<Special>()) return special->attribute(name);
  return find_group_part(object, name);
}

Slot get_item(const Object& object, const Object& key) {
  std::optional<Slot> found = find_item(object, key);
  if (!found && key.is_text()) found = find_attribute(object, key.as_text());
  return found ? *std::move(found) : undefined(Undefined::Reason::kNoMember, key, object);
}

Slot get_attribute(const Object& object, const Object& name) {
  std::optional<Slot> found = find_attribute(object, name.as_text());
  if (!found) found = find_item(object, name);
  return found ? *std::move(found) : undefined(Undefined::Reason::kNoMember, name, object);
}

Object slice(const Object& object, const Object& start, const Object& stop, const Object& step) {
  if (!object.is_text() && !object.is_sequence()) throw_wrong_type("a list or str to slice", object);
  const Stride stride(length(object), start, stop, step);
  if (object.is_text()) return Object::text(slice_text(object.as_text(), stride));
  Items items;
  items.reserve(static_cast<size_t>(stride.count));
  for (int64_t turn = 0; turn < stride.count; ++turn) items.push_back(object.items()[stride[turn]]);
  return object.is_list() ? Object::list(std::move(items)) : Object::tuple(std::move(items));
}

Items pairs_of(const Table& table) {
  spend(table.size());
  return vector_of<Slot>(table, [&](const Pair& pair) { return Object::tuple({pair.key, pair.value}); });
}

Items values_of(const Table& table) {
  spend(table.size());
  return vector_of<Slot>(table, [&](const Pair& pair) { return pair.value; });
}

void update(Table& table, const Object& other) {
  if (other.is_dict()) {
    spend(other.table().size());
    for (const Pair& pair : other.table()) table.set(pair.key, pair.value);
    return;
  }
  for (const Object& pair : look_at_all(iterate(other))) {
    const Items parts = iterate(pair);
    if (parts.size() != 2)
      throw Error({.summary = "a dict is made from pairs of a key and a value",
                   .hint = "write it like dict([('a', 1)]) or dict(a=1)"});
    table.set(as_key(parts[0]), parts[1]);
  }
}

}  // namespace inlay::jinja
