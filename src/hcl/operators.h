#pragma once
#include "hcl/syntax.h"

/// What HCL's operators, indexes and conversions do to values. Each runs under `guard`.
namespace inlay::hcl {

Value apply(Operator op, const Value& operand, const Range& where);
Value apply(Operator op, const Value& left, const Value& right, const Range& where);

/// `collection.name` and `collection[key]`.
Value look_up(const Value& collection, const Value& key, const Step& step);

/// Null passes, and so do Pending and Unknown.
Value convert_at(const Value& value, const Type& type, const Range& where);
/// As `convert_at`, but null is an error.
Value require(const Value& value, const Type& type, const Range& where);

/// `mark`, if it is secret: what a condition passes on to what it chose.
inline Mark secret_only(Mark mark) { return mark.secret() ? mark : Mark(); }

}  // namespace inlay::hcl
