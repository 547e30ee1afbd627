#pragma once
#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/functional.h"

namespace inlay {

/// A file that is replaced keeps its owner and group, and its mode unless one is given.
struct Permissions {
  /// The mode of a file that does not exist yet. The umask applies to it.
  mode_t new_file_mode = 0600;
  std::optional<mode_t> mode;
};

/// New content for a path, which keeps its old content until `commit`. The bytes gather beside the destination in a
/// file that has its final mode and owner and, where the file system can, no name, so a kill leaves nothing behind.
///
/// A symbolic link is followed and stays. A destination that a rename would change in more than its content (it has
/// other hard links, is a mount point, or has an owner that we cannot give) is overwritten instead, once the space is
/// reserved and while a whole copy lies beside it.
class StagedFile {
 public:
  explicit StagedFile(std::string path, const Permissions& permissions = {});
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  /// Tells whether the destination, such as /dev/stdout or a FIFO, gets each write at once.
  bool is_direct() const { return method_ == Method::kDirect; }

  void write(std::string_view bytes);
  /// Syncs the content, puts it in place and syncs the folder.
  void commit();
  /// Commits only if `is_unchanged` finds the destination as the caller read it. Other runs of inlay wait meanwhile.
  [[nodiscard]] bool commit_if(FunctionRef<bool()> is_unchanged);

 private:
  enum class Method { kDirect, kCreate, kRename, kOverwrite };

  /// The staged file's name, if it has one. The destructor removes the file.
  struct Name {
    ~Name();
    std::string path;
  };

  void stage(mode_t mode);
  void set_mode(mode_t mode);
  bool link_as(const std::string& name) const;
  void replace();
  void overwrite();

  std::string path_;
  /// The target is the path with its symbolic links followed.
  std::string target_;
  Name staged_;
  std::optional<mode_t> forced_mode_;
  Descriptor file_;
  Method method_ = Method::kCreate;
};

void write_file(const std::string& path, std::string_view bytes, const Permissions& permissions = {});

/// Call it before a secret is written to `path`. Throws if no `mode` was given with `-mode`, and `path` is an existing
/// file that everyone may read. A destination such as /dev/stdout passes, since it is the caller's own stream.
void refuse_secret_in_public_file(const std::string& path, std::optional<mode_t> mode);

/// Copies a file's extended attributes, access control lists and security labels among them. One that we may not set is
/// left out.
void copy_extended_attributes(const std::string& from, int to);

/// Makes a rename in `folder` last. It never fails: not every file system can, and the content is in place either way.
void sync_folder(const std::string& folder);

}  // namespace inlay
