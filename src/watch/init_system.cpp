#include "watch/init_system.h"

#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/staged_file.h"
#include "base/strings.h"

namespace inlay::watch {

Signals::Signals(sigset_t signals) {
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If our parent ignored this signal, statuses would be lost.
  sigaddset(&signals, SIGCHLD);
  descriptor_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor_) throw_errno("cannot wait for events", "signalfd", "check the limit on open files");
  sigaddset(&signals, SIGPIPE);  // The files and the program matter more than whoever read the log.
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

std::vector<exec::ReceivedSignal> Signals::take() const {
  std::vector<exec::ReceivedSignal> received;
  for (signalfd_siginfo signal{}; ::read(descriptor_.get(), &signal, sizeof signal) > 0;) {
    const int number = static_cast<int>(signal.ssi_signo);
    received.push_back({number, signal.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT)});
  }
  return received;
}

void Signals::release(int signal) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

PidFile::PidFile(std::string path) : path_(std::move(path)) {
  write_file(path_, fmt::format("{}\n", ::getpid()), {.new_file_mode = 0644});
}

PidFile::~PidFile() { ::unlink(path_.c_str()); }

Systemd::Systemd() : socket_(environment("NOTIFY_SOCKET").value_or("")) {
  ::unsetenv("NOTIFY_SOCKET");
  if (socket_.starts_with('@')) socket_.front() = '\0';
}

void Systemd::extend_timeout(std::chrono::microseconds length) const {
  send(fmt::format("EXTEND_TIMEOUT_USEC={}", length.count()));
}

void Systemd::reloading() const {
  const auto now =
      std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now().time_since_epoch());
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
