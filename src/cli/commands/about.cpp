#include "base/file.h"
#include "base/staged_file.h"
#include "cli/commands/commands.h"
#include "cli/commands/shared_commands.h"
#include "cli/help.h"
#include "cli/terminal.h"

namespace inlay::cli {
namespace {

int print_completion(const Arguments& arguments) {
  print(Stream::kOut, completion_script(all_commands(), arguments.operands().front()));
  return 0;
}

int write_man_pages(const Arguments& arguments) {
  for (const ManPage& page : man_pages(all_commands())) {
    write_file(path_from(arguments.operands().front(), page.file_name), page.roff, {.new_file_mode = 0644});
  }
  return 0;
}

}  // namespace

int print_version(const Arguments& /*arguments*/) {
  print(Stream::kOut, "inlay " INLAY_VERSION "\n");
  return 0;
}

std::vector<Command> about_commands() {
  return {
      {.name = "completion",
       .operands = {"bash|zsh|fish", 1, 1},
       .summary = "Print a shell's completion script",
       .description = "Prints the script that completes inlay's commands and flags. The packages install all three.",
       .example = "source <(inlay completion bash)",
       .run = print_completion},
      {.name = "man",
       .operands = {"DIR", 1, 1},
       .summary = "Write the man pages into a folder",
       .description =
           "Writes inlay.1 and a page for each command into a folder that exists. The packages install them.",
       .example = "inlay man ~/.local/share/man/man1",
       .run = write_man_pages},
      {.name = "version",
       .summary = "Print inlay's version",
       .description = "Prints inlay's version.",
       .example = "inlay version",
       .run = print_version},
  };
}

}  // namespace inlay::cli
