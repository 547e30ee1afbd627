#include "cli/help.h"

#include "base/strings.h"
#include "cli/terminal.h"

namespace inlay::cli {
namespace {

std::string heading(std::string_view title) { return "\n" + styled(Stream::kOut, Style::kBold, title) + "\n"; }

}  // namespace

std::string usage_line(const Command& command) {
  return std::string(trim(fmt::format("inlay {} [flags] {}", command.name, command.operands.usage)));
}

std::string flag_help(const Flag& flag) {
  return flag.alias.empty() ? std::string(flag.help) : fmt::format("{} (also -{})", flag.help, flag.alias);
}

std::string overview(std::span<const Command> commands, std::string_view group) {
  const std::string prefix = group.empty() ? "" : fmt::format("{} ", group);
  std::vector<std::vector<std::string>> rows;
  for (const Command& command : commands) {
    if (command.name.starts_with(prefix)) rows.push_back({std::string(command.name), std::string(command.summary)});
  }
  return fmt::format(
      "inlay {3}.\n\n"
      "Usage: inlay {0}COMMAND [flags] [arguments]\n{1}{2}\n"
      "Run 'inlay {0}COMMAND -help' for its flags and an example.\n",
      prefix, heading("Commands"), tabulate(rows, "  "), kPurpose);
}

std::string help_page(const Command& command) {
  std::string page = fmt::format("Usage: {}\n\n{}\n", usage_line(command), trim(command.description));
  page += heading("Example") + "  " + replace_all(trim(command.example), "\n", "\n  ") + "\n";
  for (const FlagGroup& group : command.flags) {
    std::vector<std::vector<std::string>> rows;
    for (const Flag& flag : group.flags) {
      rows.push_back({fmt::format("-{} {}", flag.name, flag.value), flag_help(flag)});
    }
    page += heading(group.title) + tabulate(rows, "  ");
  }
  return page;
}

}  // namespace inlay::cli
