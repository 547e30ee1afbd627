#include "cli/commands.h"

namespace inlay::cli {

std::vector<Command> config_commands() { return {}; }

}  // namespace inlay::cli
