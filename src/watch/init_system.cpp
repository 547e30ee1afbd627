#include "watch/init_system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"
#include "watch/answers.h"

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

Systemd::Systemd() : socket_(environment("NOTIFY_SOCKET").value_or("")) {
  ::unsetenv("NOTIFY_SOCKET");
  if (socket_.starts_with('@')) socket_.front() = '\0';
}

void Systemd::reloading() const {
  const auto now = std::chrono::duration_cast<std::chrono::microseconds>(TimerClock::now().time_since_epoch());
  send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now.count()));
}

void Systemd::set_status(const std::string& status) {
  if (std::exchange(status_, status) != status) send("STATUS=" + status);
}

void Systemd::send(std::string_view message) const {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket_.empty() || socket_.size() > sizeof address.sun_path) return;
  socket_.copy(address.sun_path, socket_.size());
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const timeval timeout{.tv_sec = 5};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  ::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + socket_.size()));
}

}  // namespace inlay::watch
