#include "cli/commands.h"

namespace inlay::cli {

std::vector<Command> eval_commands() { return {}; }

}  // namespace inlay::cli
