#include "cli/commands.h"

namespace inlay::cli {

std::vector<Command> job_commands() { return {}; }

}  // namespace inlay::cli
