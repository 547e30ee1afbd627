#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "secrets/document/document.h"

/// The parts of a YAML document: writing one scalar into text that is otherwise left as it is, and placing comments.
///
/// SOPS encrypts a comment under the path of the map that holds it, and may choose values by it. Its YAML library puts
/// a comment in an unusual place into a map that nobody would expect, or drops it.
namespace inlay::secrets {

enum class Quoting { kAsNeeded, kSingle, kDouble };

/// Puts `text`, which is UTF-8, in double quotes that JSON reads too.
std::string double_quoted(std::string_view text);

/// Finds where the quoted text that opens at `opening` ends, in YAML or JSON. It gives `npos` if it does not end.
size_t closing_quote(std::string_view text, size_t opening);

/// Writes a scalar on one line. A string is quoted if YAML 1.1 or 1.2 would read it as anything else, and is `!!binary`
/// unless UTF-8.
std::string one_line_scalar(const Scalar& scalar, Quoting quoting = Quoting::kAsNeeded);

/// Writes a scalar as a `|` block with lines at `indent` where that holds the text exactly, or else on one line.
std::string block_scalar(const Scalar& scalar, size_t indent, std::string_view newline);

/// Gives the column of the key or the dash on the line of a value that starts at `offset`.
size_t parent_indent(std::string_view text, size_t offset);

/// Gives the most spaces that open a line after that of `offset`, up to the first line that holds anything else. A
/// block that ends at `offset` takes in such lines, comments too, unless it is indented further.
size_t indent_after(std::string_view text, size_t offset);

/// Gives what follows the indicator on the first line of a `|` or `>` scalar: spaces and a comment, or nothing.
std::string_view header_comment(std::string_view first_line);

/// The line ends and the indentation of a text, which new lines follow.
class YamlLayout {
 public:
  explicit YamlLayout(std::string_view text);

  std::string_view newline() const { return newline_; }
  /// Gives the indent of what stands inside something at `indent`.
  size_t inside(size_t indent) const { return (indent / step_ + 1) * step_; }

  /// Writes `scalar` so that it can stand in place of the bytes from `begin` to `end`, outside any `[` or `{`.
  /// `comment` ends its first line.
  std::string scalar_for(size_t begin, size_t end, const Scalar& scalar, std::string_view comment) const;

 private:
  std::string_view text_;
  std::string_view newline_;
  size_t step_ = 2;
};

/// The root of each YAML document, with every comment in the map or list where Go's YAML library would put it. An
/// empty document is an empty map.
std::vector<TextNode> read_yaml_tree(const SourcePtr& source);

/// Gives what follows the anchor and the tag of a node that is written as `written`.
std::string_view without_properties(std::string_view written);

/// Moves each comment that SOPS would misplace to the nearest place on which it and `read_yaml_tree` agree.
std::vector<TextEdit> comment_moves(const TextDocument& yaml, FunctionRef<bool(const TextNode&)> is_mark);

/// SOPS counts CRLF as two line ends among comments, and then misplaces those in or after an indented block.
bool has_comments_that_need_lf(std::string_view yaml);

}  // namespace inlay::secrets
