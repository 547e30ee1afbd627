#pragma once
#include <span>
#include <string>
#include <string_view>

#include "cli/command.h"

namespace inlay::cli {

/// A completion script for `bash`, `zsh` or `fish`, made from the command table.
std::string completion_script(std::span<const Command> commands, std::string_view shell);

}  // namespace inlay::cli
