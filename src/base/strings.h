#pragma once
#include <fmt/core.h>

#include <charconv>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Helpers for ASCII syntax. `formats/unicode.h` has those for people's text.
namespace inlay {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kWhitespace = " \t\n\v\f\r";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

constexpr bool is_control(char c) { return (c >= 0 && c < ' ') || c == '\x7F'; }
/// `is_alphanumeric_or` says whether `c` is a letter, a digit or one of `others`.
constexpr bool is_alphanumeric_or(char c, std::string_view others) {
  return is_letter(c) || is_digit(c) || others.find(c) != std::string_view::npos;
}
/// This form says whether that holds for each byte of `text`.
bool is_alphanumeric_or(std::string_view text, std::string_view others);
/// `is_digits` says whether `text` has one digit or more, and nothing else.
bool is_digits(std::string_view text);

std::string_view trim_start(std::string_view text, std::string_view bytes = kWhitespace);
std::string_view trim_end(std::string_view text, std::string_view bytes = kWhitespace);
std::string_view trim(std::string_view text, std::string_view bytes = kWhitespace);
/// Takes at most `size` bytes off the start of `text`, and gives them.
std::string_view take_front(std::string_view& text, size_t size);
/// Takes `prefix` off `text` if `text` starts with it, and says whether it did.
bool skip_prefix(std::string_view& text, std::string_view prefix);

std::string_view without_byte_order_mark(std::string_view text);
/// `has_cr_line_ends` says whether the lines of `text` are parted by CR alone, as some Mac programs save them.
bool has_cr_line_ends(std::string_view text);
/// A pattern has `*`, `?` and `[a-z]`, as in Python's fnmatch.
bool glob_matches(const std::string& pattern, const std::string& text);

/// Keeps empty parts, so it gives at least one. `separator` is not empty.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// `count_occurrences` counts the occurrences that do not overlap. `part` is not empty.
size_t count_occurrences(std::string_view text, std::string_view part);
/// Counts as `std::count_if` does. With a counter of one byte, the compiler tests a whole vector of bytes at once.
template <typename Test>
size_t count_bytes(std::string_view text, Test test) {
  constexpr size_t kBlock = 128;
  size_t count = 0;
  for (size_t at = 0; at < text.size(); at += kBlock) {
    unsigned char in_block = 0;
    for (const char byte : text.substr(at, kBlock)) in_block += test(byte) ? 1 : 0;
    count += in_block;
  }
  return count;
}
/// The number of UTF-8 sequences that start in `text`.
size_t count_code_points(std::string_view text);

/// Writes each byte as `%XX`, but for letters, digits and the bytes of `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept);

/// Quotes `text` for a shell.
std::string single_quoted(std::string_view text);
/// Quotes `text` only where a shell would not take it as one word.
std::string shell_word(std::string_view text);
/// Gives a program and its arguments as a user would type them.
std::string shell_line(const std::vector<std::string>& words);

std::string ascii_lower(std::string_view text);
std::string ascii_upper(std::string_view text);

template <typename Parts>
std::string join(const Parts& parts, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& part : parts) {
    joined.append(before).append(part);
    before = separator;
  }
  return joined;
}

/// `environment` gives nothing when the variable is unset or empty.
std::optional<std::string> environment(const char* name);
/// The kernel's host name.
std::string machine_name();

/// `counted` gives a count with its noun, such as "1 file" or "2 files".
std::string counted(std::integral auto count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// `number_from` gives nothing unless all of `text` is a number that fits: no space, no `+`. An integer may be given a
/// base.
template <typename Number>
std::optional<Number> number_from(std::string_view text, auto... base) {
  Number number{};
  const char* const last = std::to_address(text.end());
  const auto [end, failure] = std::from_chars(std::to_address(text.begin()), last, number, base...);
  if (failure != std::errc() || end != last) return std::nullopt;
  return number;
}

/// Gives `text` with LF in place of each CRLF and each CR.
inline std::string with_lf_line_ends(std::string_view text) {
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace inlay
