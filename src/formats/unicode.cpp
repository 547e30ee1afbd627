#include "formats/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include "base/strings.h"

namespace inlay::formats {
namespace {

constexpr char32_t kSharpS = 0xDF;

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

utf8proc_int32_t number_of(char32_t code_point) { return static_cast<utf8proc_int32_t>(code_point); }

bool is_ascii_byte(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

/// `ascii_run` says how many bytes at the start are ASCII.
size_t ascii_run(std::string_view text) {
  size_t size = 0;
  for (uint64_t word = 0; size + sizeof word <= text.size(); size += sizeof word) {
    std::memcpy(&word, text.data() + size, sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (size < text.size() && is_ascii_byte(text[size])) ++size;
  return size;
}

std::string map_code_points(std::string_view text, char32_t (*change)(char32_t)) {
  std::string changed;
  changed.reserve(text.size());
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    if (next.valid) {
      append_utf8(changed, change(next.value));
    } else {
      changed += text.front();
    }
    text.remove_prefix(next.size);
  }
  return changed;
}

}  // namespace

bool is_ascii(std::string_view text) { return ascii_run(text) == text.size(); }

bool is_utf8(std::string_view text) {
  for (size_t at = ascii_run(text); at < text.size(); at += ascii_run(text.substr(at))) {
    const CodePoint next = first_code_point(text.substr(at));
    if (!next.valid) return false;
    at += next.size;
  }
  return true;
}

std::string to_nfc(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  utf8proc_uint8_t* composed = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(bytes_of(text), static_cast<utf8proc_ssize_t>(text.size()), &composed,
                                             static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(composed, std::free);
  if (size == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  if (size < 0) return std::string(text);
  return {reinterpret_cast<const char*>(composed), static_cast<size_t>(size)};
}

bool is_nfc(std::string_view text) { return is_ascii(text) || to_nfc(text) == text; }

void append_utf8(std::string& text, char32_t code_point) {
  if (!utf8proc_codepoint_valid(number_of(code_point))) code_point = kReplacementCharacter;
  std::array<utf8proc_uint8_t, 4> bytes{};
  const utf8proc_ssize_t size = utf8proc_encode_char(number_of(code_point), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(size));
}

CodePoint first_code_point(std::string_view text) {
  if (is_ascii_byte(text.front())) return {static_cast<char32_t>(text.front()), 1, true};
  utf8proc_int32_t value = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(bytes_of(text), static_cast<utf8proc_ssize_t>(text.size()), &value);
  if (size < 0) return {kReplacementCharacter, 1, false};
  return {static_cast<char32_t>(value), static_cast<size_t>(size), true};
}

CodePoint last_code_point(std::string_view text) {
  for (size_t size = 1; size <= std::min<size_t>(4, text.size()); ++size) {
    const CodePoint last = first_code_point(text.substr(text.size() - size));
    if (last.valid && last.size == size) return last;
  }
  return {kReplacementCharacter, 1, false};
}

std::u32string code_points(std::string_view text) {
  std::u32string all;
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    all += next.value;
    text.remove_prefix(next.size);
  }
  return all;
}

std::string to_utf8(std::u32string_view code_points) {
  std::string text;
  for (const char32_t code_point : code_points) append_utf8(text, code_point);
  return text;
}

std::string_view first_grapheme(std::string_view text) {
  if (text.size() < 2) return text;
  if (is_ascii_byte(text[0]) && is_ascii_byte(text[1])) return text.substr(0, text.starts_with("\r\n") ? 2 : 1);
  CodePoint last = first_code_point(text);
  size_t size = last.size;
  utf8proc_int32_t state = 0;
  while (last.valid && size < text.size()) {
    const CodePoint next = first_code_point(text.substr(size));
    if (!next.valid || utf8proc_grapheme_break_stateful(number_of(last.value), number_of(next.value), &state)) break;
    size += next.size;
    last = next;
  }
  return text.substr(0, size);
}

size_t count_graphemes(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(first_grapheme(text).size());
  return count;
}

std::string_view first_graphemes(std::string_view text, size_t count) {
  size_t size = 0;
  for (; count > 0 && size < text.size(); --count) size += first_grapheme(text.substr(size)).size();
  return text.substr(0, size);
}

// utf8proc maps ß to U+1E9E, which Unicode's own table does not.
char32_t to_upper(char32_t code_point) {
  return code_point == kSharpS ? code_point : static_cast<char32_t>(utf8proc_toupper(number_of(code_point)));
}

char32_t to_title(char32_t code_point) {
  return code_point == kSharpS ? code_point : static_cast<char32_t>(utf8proc_totitle(number_of(code_point)));
}

char32_t to_lower(char32_t code_point) { return static_cast<char32_t>(utf8proc_tolower(number_of(code_point))); }

std::string to_upper(std::string_view text) {
  return is_ascii(text) ? ascii_upper(text) : map_code_points(text, to_upper);
}

std::string to_lower(std::string_view text) {
  return is_ascii(text) ? ascii_lower(text) : map_code_points(text, to_lower);
}

std::string_view general_category(char32_t code_point) { return utf8proc_category_string(number_of(code_point)); }

bool is_identifier_start(char32_t code_point) {
  if (code_point < 0x80) return is_letter(static_cast<char>(code_point));
  static constexpr std::u32string_view kOtherIdStart = U"\u1885\u1886\u2118\u212E\u309B\u309C";
  static constexpr char32_t kVerticalTilde = 0x2E2F;  // The one letter that is also Pattern_Syntax.
  const std::string_view category = general_category(code_point);
  return (category.starts_with('L') && code_point != kVerticalTilde) || category == "Nl" ||
         kOtherIdStart.find(code_point) != std::u32string_view::npos;
}

bool is_identifier_continue(char32_t code_point) {
  if (is_identifier_start(code_point)) return true;
  static constexpr std::u32string_view kOtherIdContinue =
      U"\u00B7\u0387\u1369\u136A\u136B\u136C\u136D\u136E\u136F\u1370\u1371\u19DA";
  const std::string_view category = general_category(code_point);
  return category == "Mn" || category == "Mc" || category == "Nd" || category == "Pc" ||
         kOtherIdContinue.find(code_point) != std::u32string_view::npos;
}

bool is_unicode_space(char32_t code_point) {
  if (code_point < 0x80) return is_space(static_cast<char>(code_point));
  return code_point == 0x85 || general_category(code_point).starts_with('Z');
}

std::string_view trim_start_if(std::string_view text, FunctionRef<bool(char32_t)> unwanted) {
  while (!text.empty()) {
    const CodePoint first = first_code_point(text);
    if (!unwanted(first.value)) break;
    text.remove_prefix(first.size);
  }
  return text;
}

std::string_view trim_end_if(std::string_view text, FunctionRef<bool(char32_t)> unwanted) {
  while (!text.empty()) {
    const CodePoint last = last_code_point(text);
    if (!unwanted(last.value)) break;
    text.remove_suffix(last.size);
  }
  return text;
}

}  // namespace inlay::formats
