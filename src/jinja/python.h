#pragma once
#include <compare>

#include "jinja/guard.h"
#include "vars/scalars.h"

/// What Python means by an object. These look at what they need, so they run under `guard`.
namespace inlay::jinja {

// compare.cpp

bool truth(const Object& object);
bool equal(const Object& a, const Object& b);
/// Throws for two values that have no order, such as a string and a number.
std::partial_ordering order(const Object& a, const Object& b);
/// Equal objects hash alike. Unlike Python's, it takes lists and dicts.
size_t hash(const Object& object);
/// Throws for what may not be a key of a dict.
Object as_key(const Slot& slot);
bool contains(const Object& collection, const Object& item);

// print.cpp

std::string str(const Object& object);
std::string repr(const Object& object);
/// `ansible_str` gives what Ansible prints for `{{ object }}`: as `str`, with tuples as lists and `omit` dropped.
std::string ansible_str(const Object& object);
using vars::float_repr;
/// Gives Python's `repr` of a value, cut short for an error to quote.
std::string excerpt(const Object& object);
/// `\xe9`, `\u6771` or `\U0001f600`.
std::string code_point_escape(char32_t code_point);
std::string html_escaped(const Object& object);

// format.cpp

/// `pattern % values`
std::string percent_format(std::string_view pattern, const Object& values);
/// `pattern.format(...)`
std::string brace_format(std::string_view pattern, std::span<const Slot> positional, const Table& named);

// arithmetic.cpp

enum class Arithmetic { kAdd, kSubtract, kMultiply, kDivide, kFloorDivide, kModulo, kPower };

/// Adding two strings keeps their runs.
Slot calculate(Arithmetic operation, const Slot& left, const Slot& right);
Object negated(const Object& number);
/// `whole_part` rounds towards zero. It throws for an infinity or NaN.
Object whole_part(double number);
/// These are Python's `int(text, base)` and `float(text)`.
std::optional<Object> parse_int(std::string_view text, int base);
std::optional<double> parse_float(std::string_view text);

// access.cpp

bool is_iterable(const Object& object);
/// A list's items, a dict's keys or a string's characters.
Items iterate(const Object& object);
size_t length(const Object& object);
/// The value under a key of a dict. Unlike `Object::table`, it asks a dict's source for that key alone.
std::optional<Slot> find_key(const Object& dict, const Object& key);
/// `object[key]`: an item, or else an attribute; or Undefined.
Slot get_item(const Object& object, const Object& key);
/// `object.name`: an attribute, or else an item; or Undefined. `name` is text.
Slot get_attribute(const Object& object, const Object& name);
/// An attribute or a method, never an item.
std::optional<Slot> find_attribute(const Object& object, std::string_view name);
/// `object[start:stop:step]`, where None stands for a part that is left out.
Object slice(const Object& object, const Object& start, const Object& stop, const Object& step);
/// A dict's keys and values as tuples.
Items pairs_of(const Table& table);
Items values_of(const Table& table);
/// `update` is Python's `dict.update`: `other` is a dict, or a list of pairs.
void update(Table& table, const Object& other);

}  // namespace inlay::jinja
