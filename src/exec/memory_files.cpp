#include "exec/memory_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/signals.h"

namespace inlay::exec {
namespace {

constexpr Literal kNoMemoryFile = "cannot make a file in memory";
constexpr Literal kCheckMemfd = "check the limit of open files, and that no sandbox forbids memfd_create";
constexpr int kNewFile = -1;

/// A message to the holder: a file, and the holder's descriptor that it replaces. The answer is the descriptor that
/// holds it, or a negated `errno`.
class FileMessage {
 public:
  explicit FileMessage(int file = -1, int replaced = kNewFile) : replaced_(replaced) {
    cmsghdr* rights = CMSG_FIRSTHDR(&message_);
    rights->cmsg_len = CMSG_LEN(sizeof file);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &file, sizeof file);
  }
  FileMessage(const FileMessage&) = delete;
  FileMessage& operator=(const FileMessage&) = delete;

  msghdr* message() { return &message_; }

  /// Keeps the file in the holder, once the message is received, and gives the answer.
  int keep() {
    const cmsghdr* rights = CMSG_FIRSTHDR(&message_);
    if (rights == nullptr) return -EMFILE;
    int file = -1;
    std::memcpy(&file, CMSG_DATA(rights), sizeof file);
    if (replaced_ == kNewFile) return file;
    const Descriptor spare(file);
    return ::dup2(file, replaced_) < 0 ? -errno : replaced_;
  }

 private:
  int replaced_;
  iovec body_{&replaced_, sizeof replaced_};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr message_{
      .msg_iov = &body_, .msg_iovlen = 1, .msg_control = control_.data(), .msg_controllen = sizeof control_};
};

/// Runs the holder, which ends when the other end of `link` closes.
[[noreturn]] void hold_files(int link) {
  block_all_signals();
  ::setsid();
  ::dup2(link, STDIN_FILENO);
  ::closefrom(STDOUT_FILENO);
  // The environment holds tokens that the program is not to get.
  for (char** entry = environ; *entry != nullptr; ++entry) ::explicit_bzero(*entry, std::strlen(*entry));
  ::prctl(PR_SET_NAME, "inlay-files");
  ::prctl(PR_SET_DUMPABLE, 1L);
  while (true) {
    FileMessage transfer;
    if (::recvmsg(STDIN_FILENO, transfer.message(), 0) <= 0) ::_exit(0);
    const int answer = transfer.keep();
    ::send(STDIN_FILENO, &answer, sizeof answer, 0);
  }
}

Descriptor sealed_file(std::string_view bytes) {
  Descriptor file(::memfd_create("inlay", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // A memory file starts out executable, and Ansible would run such a password file.
  if (!file || ::fchmod(file.get(), S_IRUSR) != 0) throw_errno(kNoMemoryFile, "memfd_create", kCheckMemfd);
  write_all(file.get(), bytes, "a file in memory");
  if (::fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
    throw_errno(kNoMemoryFile, "memfd", kCheckMemfd);
  }
  return file;
}

}  // namespace

MemoryFiles::MemoryFiles() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot run the program", "socketpair", "raise the limit of open files");
  }
  const Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  // The descriptor must not take the place of a standard stream that is closed.
  link_ = Descriptor(::fcntl(ours.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (link_) holder_ = ::fork();
  if (holder_ == 0) hold_files(theirs.get());
  if (holder_ < 0) throw_errno("cannot run the program", "fork", "raise the limits of processes and open files");
}

std::string MemoryFiles::set(const std::string& name, std::string_view bytes) {
  const Descriptor file = sealed_file(bytes);
  int& held = held_.try_emplace(name, kNewFile).first->second;
  FileMessage transfer(file.get(), held);
  int answer = -EPIPE;
  if (::sendmsg(link_.get(), transfer.message(), MSG_NOSIGNAL) > 0) {
    while (::recv(link_.get(), &answer, sizeof answer, 0) < 0 && errno == EINTR) {
    }
  }
  if (answer < 0) {
    errno = -answer;
    throw_errno(kNoMemoryFile, "the process inlay-files", "check the limit of open files, and that nothing kills it");
  }
  held = answer;
  return fmt::format("/proc/{}/fd/{}", holder_, held);
}

void MemoryFiles::close() {
  if (!link_) return;
  link_ = Descriptor();
  while (::waitpid(holder_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace inlay::exec
