#pragma once
#include "hcl/syntax.h"

/// What HCL's operators, indexes and conversions do to values. Each runs under `guard`.
namespace inlay::hcl {

Value apply(Operator op, const Value& operand, const Range& where);
Value apply(Operator op, const Value& left, const Value& right, const Range& where);

/// `collection.name` and `collection[key]`.
Value look_up(const Value& collection, const Value& key, const TraversalStep& step);

/// `convert_at` lets null pass unchanged, and also Pending and Unknown.
Value convert_at(const Value& value, const Type& type, const Range& where);
/// `require` works as `convert_at`, but null is an error.
Value require(const Value& value, const Type& type, const Range& where);

}  // namespace inlay::hcl
