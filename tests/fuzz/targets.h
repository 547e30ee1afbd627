#pragma once
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace inlay::fuzz {

/// One of our parsers, with what stands behind it.
struct Target {
  std::string_view name;
  void (*read)(const std::string& input);
};

std::span<const Target> targets();

/// An Error whose places lie inside their files is a right answer. Any other exception is a fault, and passes.
void may_refuse(FunctionRef<void()> step);

void read_hcl2(const std::string& input);

}  // namespace inlay::fuzz
