#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/cli.h"

/// These functions make the help, the reference page, the man pages and the completion scripts from the command table.
namespace inlay::cli {

inline constexpr std::string_view kPurpose =
    "puts secrets and live data into Nomad jobs, configuration files and programs";

std::string usage_line(const Command& command);
std::string flag_help(const Flag& flag);

/// The commands of `group`, such as `job`, or all of them when it is empty.
std::string overview(std::span<const Command> commands, std::string_view group);

std::string help_page(const Command& command);

/// Gives docs/commands.md.
std::string command_reference(std::span<const Command> commands);

struct ManPage {
  /// `inlay-job-plan.1`
  std::string file_name;
  std::string roff;
};

/// `inlay.1`, and a page for each command.
std::vector<ManPage> man_pages(std::span<const Command> commands);

/// A completion script for `bash`, `zsh` or `fish`, made from the command table.
std::string completion_script(std::span<const Command> commands, std::string_view shell);

}  // namespace inlay::cli
