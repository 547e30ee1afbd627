#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::formats {

struct LineEdit {
  enum class Kind { kKept, kRemoved, kAdded };

  Kind kind;
  /// The index is into the old lines for a line that is removed, and otherwise into the new ones.
  size_t index;
};

/// Every line of both texts, in the order of a diff.
std::vector<LineEdit> diff_lines(std::span<const std::string_view> before, std::span<const std::string_view> after);

struct DiffLine {
  /// ` `, `-` or `+`.
  char sign;
  /// The text includes its line end, which the last line may lack.
  std::string_view text;
};

/// Every line of both sides, in the order of a diff.
std::vector<DiffLine> diff_texts(std::string_view before, std::string_view after);

/// The hunks of a unified diff, with three lines of context.
std::string unified_hunks(std::span<const DiffLine> lines);

}  // namespace inlay::formats
