#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/strings.h"
#include "formats/json.h"
#include "formats/unicode.h"

namespace inlay::cli {
namespace {

constexpr size_t kMostReported = 50;
/// `kExcerptReach` says how much of a long source line is shown on each side of the fault, in bytes.
constexpr size_t kExcerptReach = 100;

Colour chosen_colour = Colour::kAuto;

std::string err(Style style, std::string_view text) { return styled(Stream::kErr, style, text); }

size_t start_of_character(std::string_view text, size_t offset) {
  while (offset > 0 && offset < text.size() && (text[offset] & 0xC0) == 0x80) --offset;
  return std::min(offset, text.size());
}

std::string excerpt(const Range& where, Style style) {
  const size_t number = where.file->position(where.begin).line;
  const std::string_view line = where.file->line(number);
  const auto line_start = static_cast<size_t>(line.data() - where.file->text().data());
  const size_t fault = std::min<size_t>(where.begin - line_start, line.size());
  const size_t from = start_of_character(line, fault - std::min(fault, kExcerptReach));
  const size_t to = start_of_character(line, fault + kExcerptReach);

  const std::string before = (from > 0 ? "..." : "") + printable(line.substr(from, fault - from));
  const std::string_view rest = line.substr(fault, to - fault);
  const size_t width = std::max<size_t>(count_code_points(rest.substr(0, where.end - where.begin)), 1);
  const std::string gutter = fmt::format("{:>4} |", number);
  return fmt::format("{} {}{}{}\n{} {}{}\n", err(Style::kDim, gutter), before, printable(rest),
                     to < line.size() ? "..." : "", err(Style::kDim, fmt::format("{:>{}}", "|", gutter.size())),
                     std::string(count_code_points(before), ' '), err(style, std::string(width, '^')));
}

std::string indented(std::string_view text) { return "  " + replace_all(printable(text), "\n", "\n  ") + "\n"; }

}  // namespace

void print(Stream stream, std::string_view text) {
  write_all(static_cast<int>(stream), text, stream == Stream::kOut ? "standard output" : "standard error");
}

std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(shown, [](char c) { return is_control(c) && c != '\n'; }, ' ');
  return shown;
}

bool is_terminal(Stream stream) { return ::isatty(static_cast<int>(stream)) == 1; }

void set_colour(Colour colour) { chosen_colour = colour; }

std::string styled(Stream stream, Style style, std::string_view text) {
  const bool suits = !environment("NO_COLOR") && environment("TERM") != "dumb" && is_terminal(stream);
  if (chosen_colour == Colour::kNever || (chosen_colour == Colour::kAuto && !suits)) return std::string(text);
  static constexpr std::array kCodes = {1, 2, 31, 32, 33, 36};
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<size_t>(style)), text);
}

size_t page_width() {
  constexpr size_t kNarrowest = 60;
  constexpr size_t kWidest = 100;
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return kWidest;
  return std::clamp<size_t>(size.ws_col, kNarrowest, kWidest);
}

std::string wrapped(std::string_view text, size_t width, std::string_view indent) {
  const std::string one_line = replace_all(text, "\n", " ");
  std::string lines;
  size_t column = 0;
  for (const std::string_view word : split(one_line, " ")) {
    if (column > 0 && column + 1 + word.size() > width) {
      lines += '\n';
      column = 0;
    }
    const std::string_view before = column == 0 ? indent : " ";
    lines.append(before).append(word);
    column += before.size() + word.size();
  }
  return lines + "\n";
}

std::string tabulate(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], count_code_points(row[i]));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) line.append(row[i]).append(widths[i] + 2 - count_code_points(row[i]), ' ');
    table.append(trim_end(line)).append("\n");
  }
  return table;
}

std::string report_text(const Diagnostic& diagnostic) {
  const bool is_error = diagnostic.severity == Severity::kError;
  const Style style = is_error ? Style::kRed : Style::kYellow;
  const bool quotable = !diagnostic.where.is_secret();

  std::string text =
      err(style, is_error ? "error: " : "warning: ") + err(Style::kBold, diagnostic.summary.view()) + "\n";
  if (diagnostic.where) text += indented("at " + diagnostic.where.place());
  if (diagnostic.where && quotable) text += excerpt(diagnostic.where, style);
  if (!quotable) text += indented("the line and the details are withheld, since this text may hold secrets");
  if (quotable && !diagnostic.detail.empty()) text += indented(diagnostic.detail);
  if (quotable && !diagnostic.suggestion.empty()) text += indented("did you mean \"" + diagnostic.suggestion + "\"?");
  for (const std::string& note : diagnostic.notes) text += indented(note);
  if (!diagnostic.hint.view().empty())
    text += fmt::format("  {} {}\n", err(Style::kCyan, "hint:"), diagnostic.hint.view());
  return text;
}

void report(const Diagnostic& diagnostic) { print(Stream::kErr, report_text(diagnostic)); }

void report(const Error& error) {
  const std::vector<Diagnostic>& all = error.diagnostics();
  for (size_t i = 0; i < std::min(all.size(), kMostReported); ++i) {
    if (i > 0) print(Stream::kErr, "\n");
    report(all[i]);
  }
  // The rest get a line each, so that one run still names them all.
  for (size_t i = kMostReported; i < all.size(); ++i) {
    const bool quotable = !all[i].where.is_secret();
    print(Stream::kErr, printable(fmt::format("error: {}: {} {}\n", all[i].summary.view(), all[i].where.place(),
                                              quotable ? all[i].detail : "")));
  }
}

std::string json_report(std::vector<Entry> fields) {
  constexpr int64_t kVersion = 1;
  fields.insert(fields.begin(), {"version", Value::integer(kVersion)});
  return formats::to_json(Value::map(std::move(fields)), {.indent = 2}) + "\n";
}

Value json_text(std::string text) {
  if (!formats::is_utf8(text)) std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
  return Value::text(std::move(text));
}

}  // namespace inlay::cli
