#include <algorithm>
#include <cmath>

#include "jinja/dates.h"
#include "jinja/python.h"
#include "typing/big_integer.h"

namespace inlay::jinja {
namespace {

std::partial_ordering order_numbers(const Object& a, const Object& b) {
  if (a.is_small_whole() && b.is_small_whole()) return a.as_integer() <=> b.as_integer();
  if (a.is_whole() && b.is_whole()) return typing::compare_big_integers(a.as_digits(), b.as_digits());
  // A long double holds every int64_t exactly.
  const auto widened = [](const Object& number) -> long double {
    if (number.is_float()) return number.as_real();
    return number.is_small_whole() ? static_cast<long double>(number.as_integer())
                                   : std::strtold(number.as_digits().c_str(), nullptr);
  };
  return widened(a) <=> widened(b);
}

bool equal_items(const Items& a, const Items& b) {
  const Descent descent;
  return std::ranges::equal(a, b, [](const Slot& x, const Slot& y) { return equal(look(x), look(y)); });
}

bool equal_tables(const Table& a, const Table& b) {
  const Descent descent;
  return a.size() == b.size() && std::all_of(a.begin(), a.end(), [&](const Pair& pair) {
           const Slot* other = b.find(pair.key);
           return other != nullptr && equal(look(pair.value), look(*other));
         });
}

std::partial_ordering order_items(const Items& a, const Items& b) {
  const Descent descent;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const Object x = look(a[i]);
    const Object y = look(b[i]);
    if (!equal(x, y)) return order(x, y);
  }
  return a.size() <=> b.size();
}

/// Spreads neighbouring numbers over the low bits, which pick a bucket.
size_t mixed(size_t bits) {
  bits *= 0x9E3779B97F4A7C15;
  return bits ^ (bits >> 32);
}

size_t hash_number(const Object& number) {
  if (number.is_small_whole()) return mixed(static_cast<size_t>(number.as_integer()));
  const double real = number.is_float() ? number.as_real() : std::strtod(number.as_digits().c_str(), nullptr);
  if (real == std::trunc(real) && std::abs(real) < 0x1p63) return hash_number(whole_part(real));
  return std::hash<double>()(real);
}

}  // namespace

bool truth(const Object& object) {
  switch (object.kind()) {
    case Object::Kind::kNone: return false;
    case Object::Kind::kBool:
    case Object::Kind::kInteger: return object.as_integer() != 0;
    case Object::Kind::kFloat: return object.as_real() != 0;
    case Object::Kind::kText: return !object.as_text().empty();
    case Object::Kind::kList:
    case Object::Kind::kTuple: return !object.items().empty();
    case Object::Kind::kDict: return !object.table().empty();
    default: return true;
  }
}

bool equal(const Object& a, const Object& b) {
  if (a.is_number() && b.is_number()) return order_numbers(a, b) == 0;
  if (a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case Object::Kind::kText:
      spend_on_bytes(std::min(a.as_text().size(), b.as_text().size()));
      return a.as_text() == b.as_text();
    case Object::Kind::kList:
    case Object::Kind::kTuple: return a.cell() == b.cell() || equal_items(a.items(), b.items());
    case Object::Kind::kDict: return a.cell() == b.cell() || equal_tables(a.table(), b.table());
    case Object::Kind::kSpecial: return a.cell() == b.cell() || order_times(a, b) == std::strong_ordering::equal;
    default: return true;
  }
}

std::partial_ordering order(const Object& a, const Object& b) {
  if (a.is_number() && b.is_number()) return order_numbers(a, b);
  if (a.is_text() && b.is_text()) return a.as_text() <=> b.as_text();
  if (a.is_sequence() && a.kind() == b.kind()) return order_items(a.items(), b.items());
  if (const auto times = order_times(a, b)) return *times;
  throw Error({.summary = "these values have no order",
               .detail = fmt::format("one is of type {}, the other of type {}", type_name(a), type_name(b)),
               .hint = "convert one first, as with `| int` or `| string`"});
}

size_t hash(const Object& object) {
  if (object.is_text()) {
    spend_on_bytes(object.as_text().size());
    return std::hash<std::string_view>()(object.as_text());
  }
  if (object.is_number()) return hash_number(object);
  if (const Date* date = object.special<Date>()) return mixed(static_cast<size_t>(date->moment.microseconds()));
  const Descent descent;
  size_t sum = 0;
  if (object.is_sequence()) {
    for (const Slot& item : object.items()) sum = mixed(sum + hash(look(item)));
  } else if (object.is_dict()) {
    for (const Pair& pair : object.table()) sum += mixed(hash(pair.key) ^ hash(look(pair.value)));
  }
  return sum;
}

Object as_key(const Slot& slot) {
  Object key = look(slot);
  if (key.is_list() || key.is_dict()) throw_wrong_type("a key such as a str or an int", key);
  if (key.is_sequence()) {
    const Descent descent;
    for (const Slot& item : key.items()) as_key(item);
  }
  return key;
}

bool contains(const Object& collection, const Object& item) {
  if (collection.is_text()) {
    spend_on_bytes(collection.as_text().size());
    return collection.as_text().find(item.as_text()) != std::string_view::npos;
  }
  if (collection.is_dict()) return find_key(collection, as_key(item)).has_value();
  if (!collection.is_sequence()) throw_wrong_type("a list, dict or str to search", collection);
  return std::ranges::any_of(collection.items(), [&](const Slot& slot) { return equal(look(slot), item); });
}

}  // namespace inlay::jinja
