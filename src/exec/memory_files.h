#pragma once
#include <sys/types.h>

#include <map>
#include <string>
#include <string_view>

#include "base/file.h"

namespace inlay::exec {

/// Read-only files that lie on no file system and end with this process. Other processes of the same user open one by
/// its path, so it also serves a grandchild that inherits no descriptors.
///
/// That path is under /proc, where ours is closed to them. So a forked process, the holder, keeps the files open.
class MemoryFiles {
 public:
  /// The holder's memory is open to the same user, so make this object before any secret is read, or any thread is
  /// started.
  MemoryFiles();
  MemoryFiles(const MemoryFiles&) = delete;
  MemoryFiles& operator=(const MemoryFiles&) = delete;
  ~MemoryFiles() { close(); }

  /// Gives the file's path, which stays the same for `name`. Whoever has the old content open keeps it whole.
  std::string set(const std::string& name, std::string_view bytes);
  bool empty() const { return held_.empty(); }
  /// Ends the holder, and so every file.
  void close();

 private:
  Descriptor link_;
  pid_t holder_ = -1;
  /// The holder's descriptor for each name.
  std::map<std::string, int> held_;
};

}  // namespace inlay::exec
