#pragma once
#include <initializer_list>
#include <string_view>

#include "hcl/syntax.h"

/// These functions check what a block holds, and read a type as it is written. Each throws an Error at the fault.
namespace inlay::hcl {

using Names = std::initializer_list<std::string_view>;

void allow_attributes(const Block& block, Names names);
void allow_blocks(const Block& block, Names types);
void expect_labels(const Block& block, size_t count);
const Expr& required_attribute(const Block& block, std::string_view name);

/// Nomad takes `any` in `convert`, but not as the type of a variable.
enum class AnyType { kAllowed, kRefused };

/// Reads a type as it is written: `map(list(string))`.
Type read_type(const Expr& expression, AnyType any);

}  // namespace inlay::hcl
