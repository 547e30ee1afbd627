#pragma once
#include <string>
#include <string_view>
#include <vector>

/// Changing part of a text so that every other byte stays.
namespace inlay::secrets {

struct Edit {
  size_t begin = 0;
  size_t end = 0;
  std::string text;

  /// The same edit for the part of the text that starts at `offset`.
  Edit shifted_back(size_t offset) const { return {begin - offset, end - offset, text}; }
};

/// `edits` do not overlap, and may come in any order.
std::string apply_edits(std::string_view text, std::vector<Edit> edits);

/// Of the line that holds `offset`. A byte-order mark is no part of the first line.
size_t line_start(std::string_view text, size_t offset);
/// Before the CRLF or LF.
size_t line_end(std::string_view text, size_t offset);
size_t next_line_start(std::string_view text, size_t offset);
size_t column_of(std::string_view text, size_t offset);
/// The line up to `offset`, and from it.
std::string_view line_before(std::string_view text, size_t offset);
std::string_view line_after(std::string_view text, size_t offset);

/// CRLF or LF, as on the first line.
std::string_view newline_of(std::string_view text);

/// Each line of `text` that is not empty gets `indent` spaces. The last line has no end.
std::string indent_lines(std::string_view text, size_t indent, std::string_view newline);

}  // namespace inlay::secrets
