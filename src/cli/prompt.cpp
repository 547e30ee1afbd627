#include "cli/prompt.h"

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/staged_file.h"
#include "base/strings.h"

namespace inlay::cli {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

/// Turns a terminal's echo off for a scope. A signal that would end the program waits until the terminal is as it was.
class EchoOff {
 public:
  explicit EchoOff(int terminal) : terminal_(terminal) {
    caught_signal = 0;
    struct sigaction remember{};
    remember.sa_handler = [](int signal) { caught_signal = signal; };
    for (size_t i = 0; i < kEndingSignals.size(); ++i) ::sigaction(kEndingSignals[i], &remember, &handlers_[i]);
    // Under `watch` the thread that asks has these signals blocked.
    sigset_t ending;
    sigemptyset(&ending);
    for (const int signal : kEndingSignals) sigaddset(&ending, signal);
    ::pthread_sigmask(SIG_UNBLOCK, &ending, &blocked_);
    ::tcgetattr(terminal_, &before_);
    termios changed = before_;
    changed.c_lflag = (changed.c_lflag & ~tcflag_t{ECHO}) | ECHONL;
    ::tcsetattr(terminal_, TCSANOW, &changed);
  }
  EchoOff(const EchoOff&) = delete;
  EchoOff& operator=(const EchoOff&) = delete;
  ~EchoOff() {
    ::tcsetattr(terminal_, TCSANOW, &before_);
    for (size_t i = 0; i < kEndingSignals.size(); ++i) ::sigaction(kEndingSignals[i], &handlers_[i], nullptr);
    if (caught_signal != 0) ::raise(caught_signal);
    ::pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
  }

 private:
  int terminal_;
  termios before_{};
  sigset_t blocked_{};
  std::array<struct sigaction, kEndingSignals.size()> handlers_{};
};

/// Reads a byte at a time, so that what follows the line is left for its own reader.
std::optional<std::string> read_line(int fd) {
  std::string line;
  char c = 0;
  while (::read(fd, &c, 1) == 1 && c != '\n') line += c;
  if (c != '\n' && line.empty()) return std::nullopt;
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::optional<std::string> ask_in_secret(const std::string& question) {
  const Descriptor terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
  if (!terminal && ::isatty(STDIN_FILENO) == 0) return read_line(STDIN_FILENO);
  const int input = terminal ? terminal.get() : STDIN_FILENO;
  const EchoOff mode(input);
  const int output = terminal ? terminal.get() : STDERR_FILENO;
  write_all(output, question, "the terminal");
  std::optional<std::string> answer = read_line(input);
  if (!answer) write_all(output, "\n", "the terminal");
  return answer;
}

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

std::string prompt(const std::string& question) {
  if (std::optional<std::string> answer = ask_in_secret(question)) return *std::move(answer);
  throw Error({.summary = "the question got no answer",
               .hint = "type it on a terminal, or give the secret in a file",
               .cause = Cause::kUnavailable});
}

std::optional<YesOrNo> ask_yes_or_no(const std::string& question, YesOrNo usual) {
  write_all(STDERR_FILENO, question + (usual == YesOrNo::kYes ? " [Y/n] " : " [y/N] "), "standard error");
  const std::optional<std::string> answer = read_line(STDIN_FILENO);
  if (!answer || ::isatty(STDIN_FILENO) == 0) write_all(STDERR_FILENO, "\n", "standard error");
  if (!answer) return std::nullopt;
  if (trim(*answer).empty()) return usual;
  return std::string_view("yes").starts_with(ascii_lower(trim(*answer))) ? YesOrNo::kYes : YesOrNo::kNo;
}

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
