#pragma once
#include <span>
#include <string_view>
#include <vector>

namespace inlay::formats {

struct LineEdit {
  enum class Kind { kKept, kRemoved, kAdded };

  Kind kind;
  /// Into the old lines for one that is removed, else into the new.
  size_t index;
};

/// Every line of both texts, in the order of a diff.
std::vector<LineEdit> diff_lines(std::span<const std::string_view> before, std::span<const std::string_view> after);

}  // namespace inlay::formats
