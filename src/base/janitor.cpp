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

}  // namespace

Janitor::Janitor(FunctionRef<void()> clean) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  Descriptor watched(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const BlockedSignals held = BlockedSignals::that_end_a_program();
  id_ = ::fork();
  if (id_ == 0) {
    ::close(lifeline_.get());
    for (char none = 0; ::recv(watched.get(), &none, 1, 0) < 0 && errno == EINTR;) {
    }
    clean();
    ::_exit(0);
  }
  // In a group of its own it outlives a kill of ours, and hears nothing from our terminal.
  if (id_ > 0) ::setpgid(id_, id_);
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
