#include "secrets/replace.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "secrets/size_limit.h"

namespace inlay::secrets {
namespace {

/// The folder is locked, not the file, which the rename replaces. Without locks the comparison still narrows the race.
Descriptor lock_folder_of(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored).parent_path();
  Descriptor lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock) ::flock(lock.get(), LOCK_EX);
  return lock;
}

}  // namespace

bool replace_if_unchanged(const std::string& path, const std::optional<std::string>& before, std::string_view after) {
  const Descriptor lock = lock_folder_of(path);
  if (read_encrypted_if_present(path) != before) return false;
  write_file(path, after, {.new_file_mode = kEncryptedFileMode});
  return true;
}

bool commit_if_unchanged(const std::string& path, std::string_view start_before, StagedFile& after) {
  const Descriptor lock = lock_folder_of(path);
  if (read_start(path) != start_before) return false;
  after.commit();
  return true;
}

}  // namespace inlay::secrets
