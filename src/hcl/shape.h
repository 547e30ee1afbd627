#pragma once
#include <initializer_list>
#include <string_view>

#include "hcl/syntax.h"

/// Checks on what a block holds. Each throws an Error at the fault.
namespace inlay::hcl {

using Names = std::initializer_list<std::string_view>;

void allow_attributes(const Block& block, Names names);
void allow_blocks(const Block& block, Names types);
void expect_labels(const Block& block, size_t count);
const Expr& required_attribute(const Block& block, std::string_view name);

}  // namespace inlay::hcl
