#include "exec/memory_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

namespace inlay::exec {

void MemoryFile::set(std::string_view bytes) {
  Descriptor fresh(::memfd_create("inlay", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // It is made executable, and Ansible would run such a password file.
  if (!fresh || ::fchmod(fresh.get(), S_IRUSR) != 0) throw_errno("cannot make a file in memory", "memfd_create");
  write_all(fresh.get(), bytes, "a file in memory");
  if (::fcntl(fresh.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) != 0 ||
      (file_ && ::dup3(fresh.get(), file_.get(), O_CLOEXEC) < 0)) {
    throw_errno("cannot make a file in memory", "memfd");
  }
  if (!file_) file_ = std::move(fresh);
}

std::string MemoryFile::path() const { return fmt::format("/proc/{}/fd/{}", ::getpid(), file_.get()); }

}  // namespace inlay::exec
