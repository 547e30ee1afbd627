#include "watch/systemd.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>

#include "base/file.h"
#include "base/strings.h"
#include "watch/clock.h"

namespace inlay::watch {

Systemd::Systemd() : socket_(environment("NOTIFY_SOCKET").value_or("")) {
  ::unsetenv("NOTIFY_SOCKET");
  if (socket_.starts_with('@')) socket_.front() = '\0';
}

void Systemd::reloading() const {
  const auto now = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now().time_since_epoch());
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
  const timeval patience{.tv_sec = 5};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  ::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + socket_.size()));
}

}  // namespace inlay::watch
