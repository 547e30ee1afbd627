#include "cli/commands.h"

namespace inlay::cli {

std::vector<Command> function_commands() { return {}; }

}  // namespace inlay::cli
