#include "secrets/replace.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "base/staged_file.h"

namespace inlay::secrets {

bool replace_if_unchanged(const std::string& path, const std::optional<std::string>& before, std::string_view after) {
  // The folder is locked, not the file, which the rename replaces. Without locks the comparison still narrows the race.
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored).parent_path();
  const Descriptor lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock) ::flock(lock.get(), LOCK_EX);
  if (read_file_if_present(path) != before) return false;
  write_file(path, after, {.new_file_mode = kEncryptedFileMode});
  return true;
}

}  // namespace inlay::secrets
