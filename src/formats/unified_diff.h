#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::formats {

struct DiffLine {
  /// ` `, `-` or `+`.
  char sign;
  /// With its line end, which the last may lack.
  std::string_view text;
};

/// Every line of both sides, in the order of a diff.
std::vector<DiffLine> diff_texts(std::string_view before, std::string_view after);

/// The hunks of a unified diff, with three lines of context.
std::string unified_hunks(std::span<const DiffLine> lines);

}  // namespace inlay::formats
