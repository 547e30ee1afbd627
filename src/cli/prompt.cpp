#include "cli/prompt.h"

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/file.h"

namespace inlay::cli {
namespace {

constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

volatile std::sig_atomic_t caught_signal = 0;

/// Sets a terminal's echo for a scope. A signal that would end the program waits until the terminal is as it was.
class EchoMode {
 public:
  EchoMode(int terminal, Echo echo) : terminal_(terminal) {
    caught_signal = 0;
    struct sigaction remember{};
    remember.sa_handler = [](int signal) { caught_signal = signal; };
    for (size_t i = 0; i < kEndingSignals.size(); ++i) ::sigaction(kEndingSignals[i], &remember, &handlers_[i]);
    ::tcgetattr(terminal_, &before_);
    termios changed = before_;
    if (echo == Echo::kOff) changed.c_lflag = (changed.c_lflag & ~tcflag_t{ECHO}) | ECHONL;
    ::tcsetattr(terminal_, TCSANOW, &changed);
  }
  EchoMode(const EchoMode&) = delete;
  EchoMode& operator=(const EchoMode&) = delete;
  ~EchoMode() {
    ::tcsetattr(terminal_, TCSANOW, &before_);
    for (size_t i = 0; i < kEndingSignals.size(); ++i) ::sigaction(kEndingSignals[i], &handlers_[i], nullptr);
    if (caught_signal != 0) ::raise(caught_signal);
  }

 private:
  int terminal_;
  termios before_{};
  std::array<struct sigaction, kEndingSignals.size()> handlers_{};
};

/// A byte at a time, so that what follows the line is left for its own reader.
std::string read_line(int fd) {
  std::string line;
  char c = 0;
  while (::read(fd, &c, 1) == 1 && c != '\n') line += c;
  if (c != '\n' && line.empty()) {
    throw Error({.summary = "the question got no answer",
                 .hint = "run inlay on a terminal, or give the secret in a file",
                 .cause = Cause::kUnavailable});
  }
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace

std::string prompt(const std::string& question, Echo echo) {
  const Descriptor terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
  if (!terminal && ::isatty(STDIN_FILENO) == 0) return read_line(STDIN_FILENO);
  const int input = terminal ? terminal.get() : STDIN_FILENO;
  const EchoMode mode(input, echo);
  write_all(terminal ? terminal.get() : STDERR_FILENO, question, "the terminal");
  return read_line(input);
}

}  // namespace inlay::cli
