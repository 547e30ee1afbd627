#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/functional.h"

namespace inlay {

/// A process that cleans up after this one, should this one be killed while the object is in scope. It is no help
/// against a power cut or a kill of every process, and there is none when the system has no process to spare.
class CleanupProcess {
 public:
  /// `clean` runs in a forked child. It sees memory and descriptors as they are now, and may take no lock but malloc's,
  /// which fork makes safe.
  explicit CleanupProcess(FunctionRef<void()> clean);
  CleanupProcess(const CleanupProcess&) = delete;
  CleanupProcess& operator=(const CleanupProcess&) = delete;
  ~CleanupProcess();

  /// Gives false, with `errno` set, if the process could not be started.
  explicit operator bool() const { return id_ > 0; }
  /// Has the process clean up although this one lives, and waits for that. It is safe in a signal handler.
  void clean_now();

 private:
  /// Our end of a socket, whose closing starts the cleanup.
  Descriptor lifeline_;
  std::atomic<int> id_ = -1;
};

/// A folder for plaintext that only this user can enter, in memory where the system has such a file system. A
/// CleanupProcess removes the folder as soon as inlay lets go of it or ends, by SIGKILL too.
class PrivateFolder {
 public:
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() { remove(); }

  std::string path(std::string_view name) const { return path_ + "/" + std::string(name); }

  /// Returns once the folder is gone. It is safe in a signal handler.
  void remove() { cleanup_->clean_now(); }

 private:
  std::string path_;
  std::optional<CleanupProcess> cleanup_;
};

}  // namespace inlay
