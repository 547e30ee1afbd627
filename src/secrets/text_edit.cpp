#include "secrets/text_edit.h"

#include <algorithm>

#include "base/strings.h"

namespace inlay::secrets {

std::string apply_edits(std::string_view text, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return std::pair(edit.begin, edit.end); });
  std::string result;
  size_t copied = 0;
  for (const Edit& edit : edits) {
    result.append(text.substr(copied, std::max(edit.begin, copied) - copied)).append(edit.text);
    copied = std::max(edit.end, copied);
  }
  result.append(text.substr(copied));
  return result;
}

size_t line_start(std::string_view text, size_t offset) {
  const size_t end_before = text.substr(0, offset).rfind('\n');
  if (end_before != std::string_view::npos) return end_before + 1;
  return std::min(offset, text.size() - without_byte_order_mark(text).size());
}

size_t line_end(std::string_view text, size_t offset) {
  const size_t end = std::min(text.find('\n', offset), text.size());
  return end > offset && text[end - 1] == '\r' ? end - 1 : end;
}

size_t next_line_start(std::string_view text, size_t offset) {
  const size_t end = text.find('\n', offset);
  return end == std::string_view::npos ? text.size() : end + 1;
}

size_t column_of(std::string_view text, size_t offset) { return offset - line_start(text, offset); }

std::string_view line_before(std::string_view text, size_t offset) {
  return text.substr(0, offset).substr(line_start(text, offset));
}

std::string_view line_after(std::string_view text, size_t offset) {
  return text.substr(offset, line_end(text, offset) - offset);
}

std::string_view newline_of(std::string_view text) {
  return text.substr(line_end(text, 0)).starts_with("\r\n") ? "\r\n" : "\n";
}

std::string indent_lines(std::string_view text, size_t indent, std::string_view newline) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string lines;
  std::string_view before;
  for (const std::string_view line : split(text, "\n")) {
    lines.append(before).append(line.empty() ? 0 : indent, ' ').append(line);
    before = newline;
  }
  return lines;
}

}  // namespace inlay::secrets
