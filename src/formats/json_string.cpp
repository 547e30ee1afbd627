#include "formats/json_string.h"

#include <array>

#include "base/error.h"
#include "base/limits.h"
#include "formats/unicode.h"

namespace inlay::formats {
namespace {

constexpr size_t kLongestEscape = std::string_view("\\ud83d\\ude00").size();

bool needs_escape(char32_t c, JsonEscapes escapes) {
  if (escapes == JsonEscapes::kHtml && (c == '<' || c == '>' || c == '&' || c == 0x2028 || c == 0x2029)) return true;
  return c < ' ' || (escapes == JsonEscapes::kAscii && c > '~');
}

/// Gives the end of what it wrote.
char* put_escape(char* to, char32_t c) {
  if (c > 0xFFFF) return put_escape(put_escape(to, 0xD800 + ((c - 0x10000) >> 10U)), 0xDC00 + (c & 0x3FFU));
  *to++ = '\\';
  if (const size_t simple = std::u32string_view(U"\b\f\n\r\t").find(c); simple != std::u32string_view::npos) {
    *to++ = "bfnrt"[simple];
    return to;
  }
  *to++ = 'u';
  for (int shift = 12; shift >= 0; shift -= 4) *to++ = "0123456789abcdef"[(c >> shift) & 0xFU];
  return to;
}

}  // namespace

void append_json_escaped(std::string& out, std::string_view text, JsonEscapes escapes) {
  // Appending byte by byte would take several times as long.
  std::array<char, 1024> piece;
  while (!text.empty()) {
    char* to = piece.data();
    while (!text.empty() && to < piece.end() - kLongestEscape) {
      const auto byte = static_cast<unsigned char>(text.front());
      const CodePoint point = byte < 0x80 ? CodePoint{byte, 1, true} : first_code_point(text);
      if (needs_escape(point.value, escapes)) {
        to = put_escape(to, point.value);
      } else if (point.size == 1) {
        if (byte == '"' || byte == '\\') *to++ = '\\';
        *to++ = text.front();
      } else {
        to += text.copy(to, point.size);
      }
      text.remove_prefix(point.size);
    }
    out.append(piece.data(), static_cast<size_t>(to - piece.data()));
    if (out.size() > limits::kFileBytes) refuse_past_limit("the JSON is too long", limits::kFileBytes, "bytes");
  }
}

}  // namespace inlay::formats
