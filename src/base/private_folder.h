#pragma once
#include <string>
#include <string_view>

#include "base/file.h"

namespace inlay {

/// A folder for plaintext that only this user can enter, in memory where the system has such a file system. A process
/// of its own removes it as soon as this one lets go of it or ends, by SIGKILL too.
class PrivateFolder {
 public:
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() { remove(); }

  std::string path(std::string_view name) const { return path_ + "/" + std::string(name); }

  /// Returns once the folder is gone. Safe in a signal handler.
  void remove() const;

 private:
  std::string path_;
  /// Our end of a socket whose closing tells the remover to work.
  Descriptor link_;
  int remover_ = 0;
};

}  // namespace inlay
