#pragma once
#include <span>
#include <string>
#include <string_view>

#include "cli/command.h"

namespace inlay::cli {

/// The commands of `group`, such as `job`, or all of them when it is empty.
std::string overview(std::span<const Command> commands, std::string_view group);

std::string help_page(const Command& command);

}  // namespace inlay::cli
