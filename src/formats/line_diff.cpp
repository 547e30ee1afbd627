#include "formats/line_diff.h"

#include <dtl/dtl.hpp>

namespace inlay::formats {

std::vector<LineEdit> diff_lines(std::span<const std::string_view> before, std::span<const std::string_view> after) {
  using Lines = std::vector<std::string_view>;
  dtl::Diff<std::string_view> diff(Lines(before.begin(), before.end()), Lines(after.begin(), after.end()));
  diff.compose();

  std::vector<LineEdit> edits;
  std::vector<LineEdit> added;
  size_t old_line = 0;
  size_t new_line = 0;
  const auto end_change = [&] {
    edits.insert(edits.end(), added.begin(), added.end());
    added.clear();
  };
  for (const auto& [line, step] : diff.getSes().getSequence()) {
    if (step.type == dtl::SES_DELETE) {
      edits.push_back({LineEdit::Kind::kRemoved, old_line++});
    } else if (step.type == dtl::SES_ADD) {
      added.push_back({LineEdit::Kind::kAdded, new_line++});
    } else {
      end_change();
      edits.push_back({LineEdit::Kind::kKept, new_line++});
      ++old_line;
    }
  }
  end_change();
  return edits;
}

}  // namespace inlay::formats
