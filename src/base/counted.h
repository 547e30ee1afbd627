#pragma once
#include <fmt/core.h>

#include <concepts>
#include <string>
#include <string_view>

namespace inlay {

/// "1 file", "2 files".
std::string counted(std::integral auto count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace inlay
