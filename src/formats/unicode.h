#pragma once
#include <string>
#include <string_view>

#include "base/functional.h"

namespace inlay::formats {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// Bytes that are not UTF-8 come back unchanged.
std::string to_nfc(std::string_view text);
/// `is_nfc` says whether `to_nfc` leaves `text` as it is.
bool is_nfc(std::string_view text);

/// A surrogate, or a number past U+10FFFF, is written as the replacement character.
void append_utf8(std::string& text, char32_t code_point);

struct CodePoint {
  char32_t value;
  /// The size counts bytes.
  size_t size;
  /// A code point that is not valid takes one byte and reads as the replacement character.
  bool valid;
};

/// `text` is not empty.
CodePoint first_code_point(std::string_view text);
CodePoint last_code_point(std::string_view text);
std::u32string code_points(std::string_view text);
std::string to_utf8(std::u32string_view code_points);

/// `first_grapheme` gives what a reader takes for one character: an extended grapheme cluster. Empty only when `text`
/// is.
std::string_view first_grapheme(std::string_view text);
size_t count_graphemes(std::string_view text);
/// The first `count` graphemes, or all of a shorter text.
std::string_view first_graphemes(std::string_view text, size_t count);

// Unicode's simple mappings, one code point for one: `ß` has no upper case.
char32_t to_upper(char32_t code_point);
char32_t to_lower(char32_t code_point);
char32_t to_title(char32_t code_point);
/// Bytes that are not UTF-8 stay as they are.
std::string to_upper(std::string_view text);
std::string to_lower(std::string_view text);

/// The two letters of the general category, such as `Lu`.
std::string_view general_category(char32_t code_point);
/// ID_Start, which leaves out `_`.
bool is_identifier_start(char32_t code_point);
/// ID_Continue, which has `_` and leaves out `-`.
bool is_identifier_continue(char32_t code_point);
/// White_Space.
bool is_unicode_space(char32_t code_point);

/// These give `text` less the code points at that end for which `unwanted` holds.
std::string_view trim_start_if(std::string_view text, FunctionRef<bool(char32_t)> unwanted);
std::string_view trim_end_if(std::string_view text, FunctionRef<bool(char32_t)> unwanted);

}  // namespace inlay::formats
