#include "base/folders.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"

namespace inlay {

namespace fs = std::filesystem;

std::optional<std::vector<std::string>> names_in_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    names.push_back(entry->path().filename());
  }
  if (failure) {
    errno = failure.value();
    return std::nullopt;
  }
  std::ranges::sort(names);
  return names;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_link(const std::string& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored);
}

std::string working_folder() {
  std::error_code failure;
  std::string folder = fs::current_path(failure);
  if (!failure) return folder;
  throw Error({.summary = "cannot find the working directory",
               .detail = failure.message(),
               .hint = "change to a folder that exists"});
}

std::string absolute_path(const std::string& path) {
  return clean_path(path.starts_with('/') ? path : path_from(working_folder(), path));
}

std::optional<std::string> state_home() {
  if (const auto named = environment("XDG_STATE_HOME")) return path_from(*named, "inlay");
  std::optional<std::string> home = environment("HOME");
  if (const passwd* user = home ? nullptr : ::getpwuid(::geteuid())) home = user->pw_dir;
  if (!home) return std::nullopt;
  return path_from(*home, ".local/state/inlay");
}

}  // namespace inlay
