#pragma once
#include <vector>

#include "cli/cli.h"

/// This folder has a file for each family of commands, which gives its rows of the command table. main.cpp picks a row
/// and runs it.
namespace inlay::cli {

std::vector<Command> eval_commands();
std::vector<Command> render_commands();
std::vector<Command> data_commands();
std::vector<Command> exec_commands();
std::vector<Command> refs_commands();
std::vector<Command> job_commands();
std::vector<Command> job_check_commands();
std::vector<Command> file_commands();
std::vector<Command> bundle_commands();
std::vector<Command> watch_commands();
std::vector<Command> stand_in_commands();
std::vector<Command> config_commands();
std::vector<Command> convert_commands();
std::vector<Command> secret_commands();
std::vector<Command> function_commands();
std::vector<Command> doctor_commands();
std::vector<Command> about_commands();

/// The commands are in the order of the help.
std::vector<Command> all_commands();

}  // namespace inlay::cli
