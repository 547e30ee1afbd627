#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/unicode.h"
#include "secrets/document/yaml.h"

namespace inlay::secrets {
namespace {

/// Tells whether `c` is a control, or a character that some version of YAML takes for a line end or does not allow.
bool needs_escape(char32_t c) {
  return c < ' ' || (c >= 0x7F && c < 0xA0) || c == 0x2028 || c == 0x2029 || c == 0xFEFF || c == 0xFFFE || c == 0xFFFF;
}

/// Counts the first bytes that are ASCII that stands for itself in any quotes.
size_t simple_size(std::string_view text) {
  const char* at = text.data();
  for (const char* const end = at + text.size(); at != end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\';)
    ++at;
  return static_cast<size_t>(at - text.data());
}

bool is_printable(std::string_view text, std::string_view also = "") {
  while (!text.empty()) {
    text.remove_prefix(simple_size(text));
    if (text.empty()) break;
    const formats::CodePoint next = formats::first_code_point(text);
    if (!next.valid || (needs_escape(next.value) && also.find(text[0]) == std::string::npos)) return false;
    text.remove_prefix(next.size);
  }
  return true;
}

bool reads_as_another_type(std::string_view text) {
  static constexpr std::array<std::string_view, 8> kOlderWords = {"y", "n", "yes", "no", "on", "off", "=", "<<"};
  if (resolve_plain(text).type != ScalarType::kString) return true;
  if (text.size() <= 3 && std::ranges::count(kOlderWords, ascii_lower(text)) > 0) return true;
  // YAML 1.1 has numbers in base 60 and of any size, and more forms of a time.
  const bool has_colon = text.find(':') != std::string::npos;
  return (has_colon && text.find_first_not_of("0123456789:._+- TtZ") == std::string::npos) ||
         (text.starts_with("0x") && text.find_first_not_of("0123456789abcdefABCDEF_", 2) == std::string::npos);
}

bool can_be_plain(std::string_view text) {
  const bool opens_entry =
      std::string_view("-?:").find(text[0]) != std::string::npos && (text.size() == 1 || text[1] == ' ');
  return std::string_view(" #,[]{}&*!|>'\"%@`").find(text[0]) == std::string::npos && !opens_entry &&
         !text.starts_with("---") && !text.starts_with("...") && !text.ends_with(' ') && !text.ends_with(':') &&
         text.find(": ") == std::string::npos && text.find(" #") == std::string::npos;
}

std::string string_scalar(std::string_view text, Quoting quoting) {
  if (!formats::is_utf8(text)) return "!!binary " + crypto::to_base64(text);
  if (quoting == Quoting::kDouble || !is_printable(text)) return double_quoted(text);
  if (quoting == Quoting::kAsNeeded && reads_as_another_type(text)) return double_quoted(text);
  if (quoting == Quoting::kAsNeeded && can_be_plain(text)) return std::string(text);
  return "'" + replace_all(text, "'", "''") + "'";
}

std::string float_scalar(const std::string& text) {
  if (text == "NaN") return ".nan";
  if (text.ends_with("Inf")) return text[0] == '-' ? "-.inf" : ".inf";
  return resolve_plain(text).type == ScalarType::kInt ? text + ".0" : text;
}

/// Gives the most spaces that open a line from `offset` on, up to the first line that holds anything else.
size_t deepest_indent_from(std::string_view text, size_t offset) {
  size_t deepest = 0;
  for (; offset < text.size(); offset = next_line_start(text, offset)) {
    const std::string_view line = line_after(text, offset);
    const std::string_view content = trim_start(line, " ");
    deepest = std::max(deepest, line.size() - content.size());
    if (!content.empty()) break;
  }
  return deepest;
}

}  // namespace

std::string double_quoted(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const size_t simple = simple_size(text);
    quoted += text.substr(0, simple);
    text.remove_prefix(simple);
    if (text.empty()) break;
    const formats::CodePoint next = formats::first_code_point(text);
    if (const size_t known = std::string_view("\"\\\n\r\t").find(text[0]); known != std::string::npos) {
      quoted.append("\\").push_back("\"\\nrt"[known]);
    } else if (needs_escape(next.value)) {
      quoted += fmt::format("\\u{:04x}", static_cast<uint32_t>(next.value));
    } else {
      quoted += text.substr(0, next.size);
    }
    text.remove_prefix(next.size);
  }
  return std::move(quoted) + '"';
}

size_t closing_quote(std::string_view text, size_t opening) {
  const char quote = text[opening];
  for (size_t at = text.find(quote, opening + 1); at != std::string::npos; at = text.find(quote, at + 1)) {
    if (quote == '"' && (at - text.find_last_not_of('\\', at - 1)) % 2 == 1) return at;
    if (quote == '\'' && !text.substr(++at).starts_with(quote)) return at - 1;
  }
  return std::string::npos;
}

std::string one_line_scalar(const Scalar& scalar, Quoting quoting) {
  switch (scalar.type) {
    case ScalarType::kString: return string_scalar(scalar.text, quoting);
    case ScalarType::kFloat: return float_scalar(scalar.text);
    case ScalarType::kBool: return ascii_lower(scalar.text);
    case ScalarType::kNull: return "null";
    default: return scalar.text;
  }
}

std::string block_scalar(const Scalar& scalar, size_t indent, std::string_view newline) {
  const std::string& text = scalar.text;
  const bool fits = scalar.type == ScalarType::kString && text.find('\n') != std::string::npos && !is_space(text[0]) &&
                    !text.ends_with("\n\n") && !text.ends_with(' ') && text.find(" \n") == std::string::npos &&
                    is_printable(text, "\n\t");
  if (!fits) return one_line_scalar(scalar);
  return fmt::format("{}{}{}", text.ends_with('\n') ? "|" : "|-", newline, indent_lines(text, indent, newline));
}

size_t parent_indent(std::string_view text, size_t offset) {
  const std::string_view before = line_before(text, offset);
  const size_t key = before.find_first_not_of("- ");
  if (key != std::string::npos) return before.substr(0, key).rfind(' ') + 1;
  return before.rfind('-') != std::string::npos ? before.rfind('-') : before.size();
}

size_t indent_after(std::string_view text, size_t offset) {
  return deepest_indent_from(text, next_line_start(text, offset));
}

std::string_view header_comment(std::string_view first_line) {
  const size_t mark = first_line.find('#');
  return mark == std::string::npos ? "" : first_line.substr(trim_end(first_line.substr(0, mark)).size());
}

YamlLayout::YamlLayout(std::string_view text) : text_(text), newline_(newline_of(text)) {
  const size_t indented = text.find("\n ");
  if (indented != std::string::npos && deepest_indent_from(text, indented + 1) == 4) step_ = 4;
}

std::string YamlLayout::scalar_for(size_t begin, size_t end, const Scalar& scalar, std::string_view comment) const {
  if (scalar.text.find('\n') == std::string::npos) return one_line_scalar(scalar).append(comment);
  const size_t indent = inside(parent_indent(text_, begin));
  // A block would take in what follows on its last line, and any line as deep as its own.
  const bool has_room = end < text_.size() && line_after(text_, end).empty() && indent_after(text_, end) < indent;
  std::string written = has_room ? block_scalar(scalar, indent, newline_) : one_line_scalar(scalar);
  return written.insert(line_end(written, 0), comment);
}

}  // namespace inlay::secrets
