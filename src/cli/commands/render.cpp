#include "cli/commands.h"

namespace inlay::cli {

std::vector<Command> render_commands() { return {}; }

}  // namespace inlay::cli
