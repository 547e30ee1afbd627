#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "base/janitor.h"

namespace inlay {

/// A folder for plaintext that only this user can enter, in memory where the system has such a file system. A Janitor
/// removes it as soon as this one lets go of it or ends, by SIGKILL too.
class PrivateFolder {
 public:
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() { remove(); }

  std::string path(std::string_view name) const { return path_ + "/" + std::string(name); }

  /// Returns once the folder is gone. Safe in a signal handler.
  void remove() { janitor_->clean_now(); }

 private:
  std::string path_;
  std::optional<Janitor> janitor_;
};

}  // namespace inlay
