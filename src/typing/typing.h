#pragma once
#include <optional>
#include <span>
#include <vector>

#include "value/value.h"

/// This folder has HCL's rules for types, as Nomad applies them. The conversions here keep marks and let Unknowns
/// through. `number.h` has HCL's numbers, and `big_integer.h` has Python's.
namespace inlay::typing {

Type type_of(const Value& value);

/// The type that all of `types` convert to, if there is one.
std::optional<Type> unify(std::span<const Type> types);

/// Throws an Error with no place. Call it under `guard`, since the detail may name a key.
Value convert(const Value& value, const Type& type);

/// These two unify the types of the elements; `element` serves when there are none. A set is sorted and has no repeats.
Value make_list(std::vector<Value> items, const Type& element = {});
Value make_set(std::vector<Value> items, const Type& element = {});

/// HCL's `==`: values of different types differ.
bool equal(const Value& a, const Value& b);

}  // namespace inlay::typing
