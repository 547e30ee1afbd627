#include "watch/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/error.h"

namespace inlay::watch {
namespace {

std::atomic<int> signal_pipe = -1;

void pass_on(int signal) {
  const int before = errno;
  const char number = static_cast<char>(signal);
  [[maybe_unused]] const ssize_t written = ::write(signal_pipe, &number, 1);
  errno = before;
}

void handle(int signal, void (*handler)(int), unsigned flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

Signals::Signals() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    throw_errno("cannot catch signals", "pipe", "check the limit on open files");
  reading_ = Descriptor(ends[0]);
  writing_ = Descriptor(ends[1]);
  signal_pipe = ends[1];
  handle(SIGHUP, pass_on, SA_RESTART);
  handle(SIGINT, pass_on, SA_RESTART | SA_RESETHAND);
  handle(SIGTERM, pass_on, SA_RESTART | SA_RESETHAND);
  handle(SIGPIPE, SIG_IGN, 0);  // The files matter more than whoever read the log.
}

Signals::~Signals() { signal_pipe = -1; }

Signals::Received Signals::take() const {
  Received received;
  for (char number = 0; ::read(reading_.get(), &number, 1) == 1;) {
    (number == SIGHUP ? received.reload : received.stop) = true;
  }
  return received;
}

}  // namespace inlay::watch
