#include "base/cleanup.h"

#include <ftw.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/signals.h"
#include "base/strings.h"

namespace inlay {
namespace {

void wait_for_cleanup(int id) {
  while (::waitpid(id, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// A forked child has a copy of each pipe of another thread, whose reader would wait for its end. Most children are
/// gone before that matters, and so save the search.
void close_pipes_if_kept_waiting(int lifeline) {
  constexpr int kPatienceMilliseconds = 50;
  constexpr int kMostDescriptors = 1024;
  if (pollfd watched{lifeline, POLLIN, 0}; ::poll(&watched, 1, kPatienceMilliseconds) != 0) return;
  for (int fd = STDERR_FILENO + 1; fd < kMostDescriptors; ++fd) {
    if (struct stat status{}; ::fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)) ::close(fd);
  }
}

bool is_usable_memory(const std::string& folder) {
  struct statfs system{};
  return ::statfs(folder.c_str(), &system) == 0 && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC) &&
         ::access(folder.c_str(), W_OK | X_OK) == 0;
}

std::string best_parent() {
  std::string temporary = environment("TMPDIR").value_or("/tmp");
  for (const std::string& folder : {environment("XDG_RUNTIME_DIR").value_or(""), temporary, std::string("/dev/shm")}) {
    if (is_usable_memory(folder)) return folder;
  }
  return temporary;
}

void remove_with_contents(const std::string& path) {
  // An editor that is being ended may still be writing its last files.
  for (int tries = 0; tries < 100 && ::access(path.c_str(), F_OK) == 0; ++tries) {
    const auto remove_one = [](const char* name, const struct stat*, int, FTW*) {
      ::remove(name);
      return 0;
    };
    ::nftw(path.c_str(), remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
  }
}

}  // namespace

CleanupProcess::CleanupProcess(FunctionRef<void()> clean) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  Descriptor watched(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const BlockedSignals held = BlockedSignals::that_end_a_program();
  id_ = ::fork();
  if (id_ == 0) {
    block_all_signals();
    ::close(lifeline_.get());
    close_pipes_if_kept_waiting(watched.get());
    for (char none = 0; ::recv(watched.get(), &none, 1, 0) < 0 && errno == EINTR;) {
    }
    clean();
    ::_exit(0);
  }
  // In a group of its own, the child outlives a kill of our group and gets no signal from our terminal.
  if (id_ > 0) ::setpgid(id_, id_);
}

CleanupProcess::~CleanupProcess() {
  const int id = id_.exchange(-1);
  if (id < 0) return;
  ::kill(id, SIGKILL);
  wait_for_cleanup(id);
}

void CleanupProcess::clean_now() {
  const int id = id_.exchange(-1);
  if (id < 0) return;
  // Unlike a close, a shutdown reaches the child even while another fork holds a copy of our end.
  ::shutdown(lifeline_.get(), SHUT_WR);
  wait_for_cleanup(id);
}

PrivateFolder::PrivateFolder() : path_(path_from(best_parent(), "inlay-XXXXXX")) {
  const BlockedSignals held = BlockedSignals::that_end_a_program();

  if (::mkdtemp(path_.data()) == nullptr)
    throw_errno("cannot make a private folder", path_, "set TMPDIR to a folder that you may write to");
  if (cleanup_.emplace([&] { remove_with_contents(path_); })) return;
  const int failure = errno;
  ::rmdir(path_.c_str());
  errno = failure;
  throw_errno("cannot make a private folder", "fork", "check the limit on processes, and that you may write to TMPDIR");
}

}  // namespace inlay
