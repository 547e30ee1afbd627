#pragma once
#include <string>
#include <string_view>

#include "secrets/scalar.h"
#include "secrets/text_edit.h"

/// Writing one scalar into YAML that is otherwise left as it is.
namespace inlay::secrets {

enum class Quoting { kAsNeeded, kSingle, kDouble };

/// In double quotes that JSON reads too. `text` is UTF-8.
std::string double_quoted(std::string_view text);

/// Where the quoted text that opens at `opening` ends, in YAML or JSON. `npos` if it does not.
size_t closing_quote(std::string_view text, size_t opening);

/// On one line. A string is quoted if YAML 1.1 or 1.2 would read it as anything else, and is `!!binary` unless UTF-8.
std::string one_line_scalar(const Scalar& scalar, Quoting quoting = Quoting::kAsNeeded);

/// As a `|` block with lines at `indent` where that holds the text exactly, or else on one line.
std::string block_scalar(const Scalar& scalar, size_t indent, std::string_view newline);

/// The column of the key or the dash on the line of a value that starts at `offset`.
size_t parent_indent(std::string_view text, size_t offset);

/// What follows the indicator on the first line of a `|` or `>` scalar: spaces and a comment, or nothing.
std::string_view header_comment(std::string_view first_line);

/// A text's own ways, which new lines follow.
class YamlLayout {
 public:
  explicit YamlLayout(std::string_view text);

  std::string_view newline() const { return newline_; }
  /// The indent of what stands inside something at `indent`.
  size_t inside(size_t indent) const { return (indent / step_ + 1) * step_; }

  /// `scalar` as it can stand in place of the bytes from `begin` to `end`, outside any `[` or `{`. `comment` ends its
  /// first line.
  std::string scalar_for(size_t begin, size_t end, const Scalar& scalar, std::string_view comment) const;

 private:
  std::string_view text_;
  std::string_view newline_;
  size_t step_ = 2;
};

}  // namespace inlay::secrets
