#include "cli/commands.h"

namespace inlay::cli {

std::vector<Command> secret_commands() { return {}; }

}  // namespace inlay::cli
