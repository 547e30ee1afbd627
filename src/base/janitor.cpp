#include "base/janitor.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/signals.h"

namespace inlay {
namespace {

void wait_for_janitor(int id) {
  while (::waitpid(id, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// Returns once the other end has sent a byte, or can send none.
void hear_from(const Descriptor& socket) {
  for (char byte = 0; ::recv(socket.get(), &byte, 1, 0) < 0 && errno == EINTR;) {
  }
}

}  // namespace

Janitor::Janitor(FunctionRef<void()> clean) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  Descriptor watched(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const BlockedSignals held = BlockedSignals::that_end_a_program();
  id_ = ::fork();
  if (id_ == 0) {
    // In a session of its own it outlives a kill of our group or our terminal. We go on only once it is there.
    ::setsid();
    ::close(lifeline_.get());
    ::send(watched.get(), "", 1, MSG_NOSIGNAL);
    hear_from(watched);
    clean();
    ::_exit(0);
  }
  if (id_ < 0) return;
  watched = Descriptor();
  hear_from(lifeline_);
}

Janitor::~Janitor() {
  const int id = id_.exchange(-1);
  if (id < 0) return;
  ::kill(id, SIGKILL);
  wait_for_janitor(id);
}

void Janitor::clean_now() {
  const int id = id_.exchange(-1);
  if (id < 0) return;
  // Unlike a close, this reaches it even while another fork holds a copy of our end.
  ::shutdown(lifeline_.get(), SHUT_WR);
  wait_for_janitor(id);
}

}  // namespace inlay
