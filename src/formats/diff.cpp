#include "formats/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <dtl/dtl.hpp>

#include "base/strings.h"

namespace inlay::formats {
namespace {

constexpr size_t kContext = 3;

size_t count_without(std::span<const DiffLine> lines, char sign) {
  return static_cast<size_t>(std::ranges::count_if(lines, [&](const DiffLine& line) { return line.sign != sign; }));
}

std::string range_text(size_t lines_before, size_t count) {
  if (count == 1) return std::to_string(lines_before + 1);
  return fmt::format("{},{}", count == 0 ? lines_before : lines_before + 1, count);
}

/// The end of the hunk whose first change is at `change`.
size_t hunk_end(std::span<const DiffLine> lines, size_t change) {
  for (size_t i = change; i < lines.size() && i <= change + 2 * kContext + 1; ++i) {
    if (lines[i].sign != ' ') change = i;
  }
  return std::min(lines.size(), change + kContext + 1);
}

std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(take_front(text, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

}  // namespace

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

std::vector<DiffLine> diff_texts(std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_lines = lines_with_ends(before);
  const std::vector<std::string_view> new_lines = lines_with_ends(after);
  std::vector<DiffLine> lines;
  for (const auto& [kind, index] : diff_lines(old_lines, new_lines)) {
    if (kind == LineEdit::Kind::kRemoved) {
      lines.push_back({'-', old_lines[index]});
    } else {
      lines.push_back({kind == LineEdit::Kind::kAdded ? '+' : ' ', new_lines[index]});
    }
  }
  return lines;
}

std::string unified_hunks(std::span<const DiffLine> lines) {
  std::string hunks;
  size_t done = 0;
  size_t old_done = 0;
  size_t new_done = 0;
  for (size_t i = 0; i < lines.size(); i = std::max(i + 1, done)) {
    if (lines[i].sign == ' ') continue;
    const size_t begin = i - std::min(i, kContext);
    const auto hunk = lines.subspan(begin, hunk_end(lines, i) - begin);
    old_done += begin - done;
    new_done += begin - done;
    const size_t old_count = count_without(hunk, '+');
    const size_t new_count = count_without(hunk, '-');
    hunks += fmt::format("@@ -{} +{} @@\n", range_text(old_done, old_count), range_text(new_done, new_count));
    for (const DiffLine& line : hunk) {
      hunks.append(1, line.sign).append(line.text);
      if (!line.text.ends_with('\n')) hunks += "\n\\ No newline at end of file\n";
    }
    old_done += old_count;
    new_done += new_count;
    done = begin + hunk.size();
  }
  return hunks;
}

}  // namespace inlay::formats
