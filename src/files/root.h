#pragma once
#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "files/files.h"

namespace inlay::files {

/// Where a managed path leads on this machine.
struct Destination {
  /// With the root before it, and no symbolic link in it.
  std::string path;
  /// `status` is unset when there is no such file yet.
  std::optional<struct stat> status;
  /// The folders that it lacks, outermost first.
  std::vector<std::string> missing_folders;
  /// `is_link` says whether the managed path's last name is a symbolic link.
  bool is_link = false;

  /// `is_public` says whether everyone may read what is there.
  bool is_public() const { return status && (status->st_mode & S_IROTH) != 0; }
};

/// The folder that stands for `/`. Symbolic links are followed as if it were, so no path leads out of it.
class Root {
 public:
  /// The folder need not exist.
  explicit Root(const std::string& folder = "/");

  /// The folder's path is absolute.
  std::string folder() const { return prefix_.empty() ? "/" : prefix_; }

  /// Throws for a link to nothing, for another user's link to what is not theirs, and for anything but a plain file.
  Destination find(const std::string& path) const;

 private:
  /// `prefix_` is empty for `/`.
  std::string prefix_;
  std::vector<std::string> missing_folders_;
};

}  // namespace inlay::files
