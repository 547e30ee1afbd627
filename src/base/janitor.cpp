#include "base/janitor.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/signals.h"

namespace inlay {

Janitor::Janitor(FunctionRef<void()> clean) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor watched(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const BlockedSignals held = BlockedSignals::that_end_a_program();
  id_ = ::fork();
  // In a group of its own it outlives a kill of ours.
  if (id_ > 0) ::setpgid(id_, id_);
  if (id_ != 0) return;

  ::close(lifeline_.get());
  for (char byte = 0; ::read(watched.get(), &byte, 1) < 0 && errno == EINTR;) {
  }
  clean();
  ::_exit(0);
}

Janitor::~Janitor() {
  if (id_ < 0) return;
  ::kill(id_, SIGKILL);
  while (::waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace inlay
