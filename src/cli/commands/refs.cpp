#include "cli/commands.h"

namespace inlay::cli {

std::vector<Command> refs_commands() { return {}; }

}  // namespace inlay::cli
