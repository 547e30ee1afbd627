#include "cli/markdown.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"

namespace inlay::cli {
namespace {

std::string markdown_word(std::string_view word) {
  if (word.starts_with("docs/") && word.ends_with(".md")) return fmt::format("[{0}]({0})", word.substr(5));
  const auto is_dotted = [](char one, char next) { return one == '.' && is_letter(next); };
  const bool is_code = word.starts_with('-') || word.find_first_of("\\`*_[]<>|~&$#+=@/!(") != std::string_view::npos ||
                       std::ranges::adjacent_find(word, is_dotted) != word.end();
  return is_code ? markdown_code(word) : std::string(word);
}

}  // namespace

std::string backticks_around(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');  // NOLINT(modernize-return-braced-init-list)
}

std::string markdown_code(std::string_view text) {
  if (text.empty()) return "";
  const std::string ticks = backticks_around(text, 1);
  return fmt::format("{0}{1}{2}{1}{0}", ticks, ticks.size() > 1 ? " " : "", text);
}

std::string markdown_prose(std::string_view text) {
  const std::string line = replace_all(trim(text), "\n", " ");
  std::string prose;
  for (std::string_view rest = line; !rest.empty();) {
    const size_t close = rest[0] == '`' || rest[0] == '\'' ? rest.find(rest[0], 1) : std::string_view::npos;
    std::string_view word = trim_end(rest.substr(0, rest.find(' ')), ".,;:");
    if (word.find('(') == std::string_view::npos) word = trim_end(word, ")");
    if (close != std::string_view::npos) {
      prose += markdown_code(take_front(rest, close + 1).substr(1, close - 1));
    } else if (word.empty() || word.starts_with('(')) {
      prose += take_front(rest, 1);
    } else {
      prose += markdown_word(take_front(rest, word.size()));
    }
  }
  return prose;
}

std::string markdown_link(std::string_view label, std::string_view heading) {
  std::string anchor = replace_all(ascii_lower(heading), " ", "-");
  std::erase_if(anchor, [](char c) { return !is_alphanumeric_or(c, "-_"); });
  return fmt::format("[{}](#{})", label, anchor);
}

std::string markdown_table(const std::vector<std::vector<std::string>>& rows) {
  std::string table;
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& cell : row) table += fmt::format("| {} ", replace_all(cell, "|", "\\|"));
    table += "|\n";
    if (&row == rows.data()) table += join(std::vector<std::string_view>(row.size(), "|---"), "") + "|\n";
  }
  return table;
}

}  // namespace inlay::cli
