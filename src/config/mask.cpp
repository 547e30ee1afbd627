#include "config/mask.h"

#include <algorithm>

#include "base/strings.h"

namespace inlay::config {
namespace {

constexpr std::string_view kEndOfWord = " \t\r,(){}[]\"=";

/// Where the string that opens at `quote` closes, or the line's end.
size_t end_of_string(std::string_view line, size_t quote) {
  size_t at = quote + 1;
  while (at < line.size() && line[at] != '"') at += line[at] == '\\' ? 2 : 1;
  return std::min(at, line.size());
}

bool is_code(std::string_view word, std::string_view after) {
  return word == "true" || word == "false" || word == "null" || word.starts_with("var.") ||
         word.starts_with("local.") || after.starts_with('(');
}

bool is_key(std::string_view before, std::string_view after) {
  return !before.ends_with('=') && (after.starts_with('=') || after.starts_with(':') || after.starts_with('{'));
}

/// Fills `masked`, a copy of `line`. What comes before `=`, `:` or `{` is a key or a label, and stays.
/// So does a word that starts an item.
void mask_line(std::string_view line, std::span<char> masked) {
  const auto hide = [&](size_t begin, size_t end) { std::ranges::fill(masked.subspan(begin, end - begin), '*'); };
  const size_t last_brace = line.rfind('{');
  bool in_value = false;
  for (size_t at = 0; at < line.size();) {
    const char c = line[at];
    if (c == '#' || line.substr(at).starts_with("//")) return hide(at + 1, trim_end(line).size());
    if (c == ':' || kEndOfWord.find(c) != std::string_view::npos) {
      if (c == '=' || c == ':' || c == '{') in_value = c != '{';
      if (c != '"') {
        ++at;
        continue;
      }
    }
    const bool quoted = c == '"';
    const size_t end = quoted ? end_of_string(line, at) : std::min(line.find_first_of(kEndOfWord, at), line.size());
    const size_t next = std::min(end + (quoted ? 1 : 0), line.size());
    const std::string_view after = trim_start(line.substr(next));
    const std::string_view before = trim_end(line.substr(0, at));
    const bool is_label = !in_value && last_brace != std::string_view::npos && last_brace > end;
    const bool starts_item = !in_value && !after.empty() && (before.empty() || before.ends_with('{'));
    if (!is_key(before, after) && !is_label &&
        (quoted || (!starts_item && !is_code(line.substr(at, end - at), after)))) {
      hide(at + (quoted ? 1 : 0), end);
    }
    at = next;
  }
}

}  // namespace

SourcePtr mask_values(const SourceFile& file, std::span<const Range> quotable) {
  const std::string_view text = file.text();
  std::string masked(text);
  for (const std::string_view line : split(text, "\n")) {
    mask_line(line, std::span(masked).subspan(static_cast<size_t>(line.data() - text.data()), line.size()));
  }
  for (const Range& range : quotable) masked.replace(range.begin, range.end - range.begin, range.text());
  return make_source(file.name(), std::move(masked), file.secret() ? Secrecy::kSecret : Secrecy::kPublic);
}

}  // namespace inlay::config
