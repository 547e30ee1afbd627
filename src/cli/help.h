#pragma once
#include <span>
#include <string>
#include <string_view>

#include "cli/command.h"

namespace inlay::cli {

inline constexpr std::string_view kPurpose =
    "puts secrets and live data into Nomad jobs, configuration files and programs";

std::string usage_line(const Command& command);
std::string flag_help(const Flag& flag);

/// The commands of `group`, such as `job`, or all of them when it is empty.
std::string overview(std::span<const Command> commands, std::string_view group);

std::string help_page(const Command& command);

}  // namespace inlay::cli
