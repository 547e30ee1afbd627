#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "value/value.h"

namespace inlay::cli {

/// Results go to `kOut`, all else to `kErr`.
enum class Stream { kOut = 1, kErr = 2 };

enum class Style { kBold, kDim, kRed, kGreen, kYellow, kCyan };

/// `print` does not buffer, and a failed write is an Error.
void print(Stream stream, std::string_view text);

/// Keeps a file's or a server's bytes from steering the terminal.
std::string printable(std::string_view text);

bool is_terminal(Stream stream);

/// `kAuto`, the default, colours a terminal unless `NO_COLOR` is set.
enum class Colour { kAuto, kNever, kAlways };
void set_colour(Colour colour);

std::string styled(Stream stream, Style style, std::string_view text);

/// `page_width` says how many columns help may fill: those of the terminal, within what is easy to read.
size_t page_width();

/// The words of `text` in lines of up to `width` columns, each after `indent`. A longer word stays whole.
std::string wrapped(std::string_view text, size_t width, std::string_view indent = "");

/// Columns that line up, two spaces apart, each line after `indent`.
std::string tabulate(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

/// Gives the lines of an error or a warning, with its source line unless the file is secret.
std::string report_text(const Diagnostic& diagnostic);
/// Prints those lines to `kErr`.
void report(const Diagnostic& diagnostic);
void report(const Error& error);

/// Gives what `-json` prints for a report, which is one object with `version` before `fields`. The user's own data is
/// not wrapped in this way.
std::string json_report(std::vector<Entry> fields);

/// JSON holds only UTF-8, so in other text each byte that is not ASCII becomes `?`.
Value json_text(std::string text);

}  // namespace inlay::cli
