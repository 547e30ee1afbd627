#include "cli/commands.h"

namespace inlay::cli {

std::vector<Command> all_commands() {
  constexpr std::vector<Command> (*kFamilies[])() = {
      job_commands,       //
      render_commands,    //
      file_commands,      //
      watch_commands,     //
      bundle_commands,    //
      data_commands,      //
      exec_commands,      //
      eval_commands,      //
      refs_commands,      //
      secret_commands,    //
      config_commands,    //
      function_commands,  //
      doctor_commands,    //
      about_commands,
  };
  std::vector<Command> commands;
  for (const auto family : kFamilies) {
    for (Command& command : family()) commands.push_back(std::move(command));
  }
  return commands;
}

}  // namespace inlay::cli
