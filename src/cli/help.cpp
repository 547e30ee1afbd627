#include "cli/help.h"

#include <algorithm>

#include "base/strings.h"
#include "cli/terminal.h"

namespace inlay::cli {
namespace {

std::string heading(std::string_view title) { return "\n" + styled(Stream::kOut, Style::kBold, title) + "\n"; }

struct Definition {
  std::string term;
  std::string meaning;
};

/// Two columns. A term that is too long for the first has a line to itself.
std::string definition_list(const std::vector<Definition>& rows) {
  const size_t longest_term = page_width() * 3 / 10;
  size_t column = 0;
  for (const Definition& row : rows) {
    if (row.term.size() <= longest_term) column = std::max(column, row.term.size());
  }
  const std::string margin(2 + column + 2, ' ');
  std::string text;
  for (const auto& [term, meaning] : rows) {
    std::string lines = wrapped(meaning, page_width(), margin);
    text += term.size() > column ? fmt::format("  {}\n{}", term, lines) : lines.replace(2, term.size(), term);
  }
  return text;
}

}  // namespace

std::string usage_line(const Command& command) {
  return std::string(trim(
      fmt::format("inlay {} {}{}", command.name, command.flags.empty() ? "" : "[flags] ", command.operands.usage)));
}

std::string flag_help(const Flag& flag) {
  return flag.alias.empty() ? std::string(flag.help) : fmt::format("{} (also -{})", flag.help, flag.alias);
}

std::string overview(std::span<const Command> commands, std::string_view group) {
  const std::string prefix = group.empty() ? "" : fmt::format("{} ", group);
  std::vector<Definition> rows;
  for (const Command& command : commands) {
    if (command.name.starts_with(prefix)) rows.push_back({std::string(command.name), std::string(command.summary)});
  }
  return fmt::format(
      "{3}\n"
      "Usage: inlay {0}COMMAND [flags] [arguments]\n{1}{2}\n"
      "Run 'inlay {0}COMMAND -help' for its flags and an example.\n",
      prefix, heading("Commands"), definition_list(rows), wrapped(fmt::format("inlay {}.", kPurpose), page_width()));
}

std::string help_page(const Command& command) {
  std::string page = fmt::format("Usage: {}\n", usage_line(command));
  for (const std::string_view paragraph : split(trim(command.description), "\n\n"))
    page += "\n" + wrapped(paragraph, page_width());
  page += heading("Example") + "  " + replace_all(trim(command.example), "\n", "\n  ") + "\n";
  for (const FlagGroup& group : command.flags) {
    std::vector<Definition> rows;
    for (const Flag& flag : group.flags) {
      rows.push_back({std::string(trim(fmt::format("-{} {}", flag.name, flag.value))), flag_help(flag)});
    }
    page += heading(group.title) + definition_list(rows);
  }
  return page;
}

}  // namespace inlay::cli
