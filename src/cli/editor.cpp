#include "cli/editor.h"

#include <atomic>

#include "base/error.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/staged_file.h"
#include "base/strings.h"

namespace inlay::cli {
namespace {

std::atomic<PrivateFolder*> open_folder = nullptr;
std::atomic<int> editor_id = 0;

void on_ending_signal(int signal, siginfo_t* details, void* /*context*/) {
  const int editor = editor_id;
  // A key such as Ctrl-C reaches the editor too, which decides what it means.
  if (editor != 0 && details->si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT)) return;
  if (editor != 0) ::kill(editor, SIGTERM);
  if (PrivateFolder* folder = open_folder) folder->remove();
  ::signal(signal, SIG_DFL);
  ::raise(signal);
}

std::vector<std::string> editor_command(Editor::Choice choice) {
  const char* const first = choice == Editor::Choice::kAsSops ? "SOPS_EDITOR" : "EDITOR";
  for (const char* variable : {first, "EDITOR", "VISUAL", "SOPS_EDITOR"}) {
    std::vector<std::string> words = split_command(environment(variable).value_or(""));
    if (!words.empty()) return words;
  }
  return {find_program("editor") ? "editor" : "vi"};
}

}  // namespace

Editor::Editor(std::string_view name, std::string_view text) : path_(folder_.path(name)) {
  write_file(path_, text, {.mode = 0600});
  open_folder = &folder_;
  struct sigaction action{};
  action.sa_sigaction = on_ending_signal;
  action.sa_flags = SA_SIGINFO;
  for (const int signal : kEndingSignals) ::sigaction(signal, &action, nullptr);
}

Editor::~Editor() { open_folder = nullptr; }

std::string Editor::run(Choice choice) const {
  Process process{.argv = editor_command(choice),
                  .in = Channel::inherit(),
                  .out = Channel::inherit(),
                  .err = Channel::inherit(),
                  .on_start = [](int id) { editor_id = id; }};
  process.argv.push_back(path_);
  const ProcessResult result = run_process(process);
  editor_id = 0;
  if (result.succeeded()) return read_file(path_);
  throw Error({.summary = "the editor failed, so the file is left as it was",
               .detail = fmt::format("{} gave status {}", process.argv[0], result.status),
               .hint = "run the command again, or name another editor in EDITOR"});
}

}  // namespace inlay::cli
