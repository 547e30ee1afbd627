#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Python's view of a string: a row of code points. A byte that is not UTF-8 counts as one.
namespace inlay::jinja {

using TextParts = std::vector<std::string_view>;

TextParts characters(std::string_view text);
size_t character_count(std::string_view text);
/// The first `count` characters, or all of a shorter text.
std::string_view first_characters(std::string_view text, size_t count);

bool is_python_space(char32_t code_point);
/// `is_word_character` says whether `\w` matches the character.
bool is_word_character(char32_t code_point);
bool is_upper_case(char32_t code_point);
bool is_lower_case(char32_t code_point);

std::string upper(std::string_view text);
std::string lower(std::string_view text);
std::string capitalized(std::string_view text);
/// These are Python's `islower` and `isupper`.
bool is_all_lower(std::string_view text);
bool is_all_upper(std::string_view text);

enum class Side { kLeft, kRight, kBoth };

std::string_view stripped(std::string_view text, Side side = Side::kBoth);
std::string_view stripped(std::string_view text, Side side, std::string_view set);

enum class LineEnds { kDropped, kKept };

TextParts split_lines(std::string_view text, LineEnds ends = LineEnds::kDropped);

/// Replaces `from` at most `count` times, or everywhere if `count` is negative.
std::string replaced(std::string_view text, std::string_view from, std::string_view to, int64_t count = -1);
/// Gives an empty text for a count below one.
std::string repeated(std::string_view text, int64_t count);
/// `side` is where the fill goes.
std::string padded(std::string_view text, int64_t width, Side side, std::string_view fill = " ");

}  // namespace inlay::jinja
