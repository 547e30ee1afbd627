#include "cli/commands/commands.h"

namespace inlay::cli {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const auto family :
       {job_check_commands, job_commands, render_commands, file_commands, watch_commands, bundle_commands,
        data_commands, exec_commands, stand_in_commands, eval_commands, refs_commands, secret_commands, config_commands,
        convert_commands, function_commands, doctor_commands, about_commands}) {
    for (Command& command : family()) commands.push_back(std::move(command));
  }
  return commands;
}

}  // namespace inlay::cli
