#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "formats/time.h"

/// Strings, floats and times as Go's library writes and reads them, for templates that are written for Go programs.
namespace inlay::formats::go {

/// Which characters stay as they are in a quoted string.
enum class Kept { kAscii, kPrintable };

/// A string constant for any bytes, as from `strconv.Quote`. With `kAscii`, normalising it changes nothing.
std::string quoted(std::string_view bytes, Kept kept = Kept::kAscii, char quote = '"');
/// The bytes of a string or character constant, which has its quotes. Nothing if Go would refuse it.
std::optional<std::string> unquoted(std::string_view constant);
/// `unicode.IsPrint`.
bool is_printable(char32_t code_point);

/// `strconv.FormatFloat` with the verb `e`, `f` or `g`. With no precision it has the shortest digits.
std::string float_text(double number, char verb, std::optional<int> precision = {});
/// `strconv.ParseFloat`.
std::optional<double> parse_float(std::string_view text);

/// Writes `time` in UTC, by a layout such as `2006-01-02 15:04:05`.
std::string formatted_time(const Timestamp& time, std::string_view layout);

}  // namespace inlay::formats::go
