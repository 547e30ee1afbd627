#pragma once
#include <string>
#include <string_view>

#include "base/file.h"

namespace inlay::exec {

/// A read-only file that lies on no file system and ends with this process. Other processes of the same user open it
/// by its path, so it also serves a grandchild that inherits no descriptors.
class MemoryFile {
 public:
  /// Whoever has the old content open keeps it whole. The path stays.
  void set(std::string_view bytes);
  std::string path() const;

 private:
  Descriptor file_;
};

}  // namespace inlay::exec
