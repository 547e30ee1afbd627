#include "cli/commands/commands.h"

namespace inlay::cli {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  const auto add = [&](std::string_view task, std::initializer_list<std::vector<Command> (*)()> families) {
    for (const auto family : families) {
      for (Command& command : family()) commands.emplace_back(std::move(command)).task = task;
    }
  };
  add("Deploy Nomad jobs", {job_check_commands, job_commands});
  add("Put files on hosts", {render_commands, file_commands, watch_commands, bundle_commands});
  add("Run a program with secrets", {exec_commands});
  add("Stand in for another tool", {stand_in_commands, convert_commands});
  add("Keep secrets in git", {secret_commands});
  add("See what is read, and from where", {data_commands, eval_commands, refs_commands, function_commands});
  add("Check a set-up", {doctor_commands, config_commands});
  add("About inlay", {about_commands});
  return commands;
}

}  // namespace inlay::cli
