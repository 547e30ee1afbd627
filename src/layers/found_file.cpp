#include "layers/found_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/file.h"
#include "base/file_mode.h"
#include "base/strings.h"

namespace inlay::layers {
namespace {

/// For a user or a group. `sudo_variable` holds the id of whoever ran `sudo`.
bool is_trusted_id(id_t id, id_t own, const char* sudo_variable) {
  return id == own || id == 0 || environment(sudo_variable) == std::to_string(id);
}

/// Empty if nobody else could have written it.
std::string other_writers(const struct stat& status) {
  if (!is_trusted_id(status.st_uid, ::geteuid(), "SUDO_UID"))
    return fmt::format("belongs to the user {}", status.st_uid);
  if (S_ISLNK(status.st_mode)) return "";
  const std::string mode = mode_text(status.st_mode & ALLPERMS);
  if ((status.st_mode & S_IWOTH) != 0) return fmt::format("has mode {}, so everyone may write it", mode);
  // Where each user has a group of their own, the usual umask lets that group write.
  if ((status.st_mode & S_IWGRP) == 0 || is_trusted_id(status.st_gid, ::getegid(), "SUDO_GID")) return "";
  return fmt::format("has mode {}, so the group {} may write it", mode, status.st_gid);
}

void refuse_other_writers(const std::string& path, const struct stat& status) {
  const std::string why = other_writers(status);
  if (why.empty()) return;
  throw Error({.summary = "the configuration in this folder is not trusted",
               .detail = fmt::format("{} {}, and a configuration can run programs as you", path, why),
               .hint = "read it, then name it with -config or INLAY_CONFIG; -config /dev/null does without it"});
}

}  // namespace

void require_trusted(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) == 0) refuse_other_writers(path, status);
  if (::stat(path.c_str(), &status) == 0) refuse_other_writers(path, status);
}

std::optional<std::string> read_trusted_file(const std::string& path) {
  require_trusted(path);
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0)
    throw_errno("cannot read a file", path, "check the path, and that you may read the file");
  refuse_other_writers(path, status);
  return read_all(file.get(), path);
}

}  // namespace inlay::layers
