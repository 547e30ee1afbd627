#pragma once
#include "hcl/syntax.h"

namespace inlay::hcl {

/// Nomad takes `any` in `convert`, but not as the type of a variable.
enum class AnyType { kAllowed, kRefused };

/// Reads a type as it is written: `map(list(string))`.
Type read_type(const Expr& expression, AnyType any);

}  // namespace inlay::hcl
