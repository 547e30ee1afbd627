#include "files/root.h"

#include <linux/limits.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"

namespace inlay::files {
namespace {

constexpr int kMostLinks = 40;

/// Follows a path name by name, as the kernel would if `prefix` were `/`.
class Walk {
 public:
  explicit Walk(const std::string& prefix) : prefix_(prefix), path_(prefix) {}

  const std::string& path() const { return path_; }
  const std::optional<struct stat>& status() const { return status_; }

  /// Walks on to `name`, and gives true if that is a symbolic link.
  bool step(std::string_view name) {
    if (name.empty() || name == ".") return false;
    if (name == "..") {
      if (path_.size() > prefix_.size()) path_.resize(path_.rfind('/'));
    } else {
      path_.append("/").append(name);
    }
    look();
    if (!status_ || !S_ISLNK(status_->st_mode)) return false;
    follow();
    return true;
  }

 private:
  void look() {
    if (::lstat(path_.empty() ? "/" : path_.c_str(), &status_.emplace()) == 0) return;
    if (errno != ENOENT) throw_errno("cannot reach a destination", path_, "check each folder on the way to it");
    status_.reset();
  }

  void follow() {
    const std::string link = path_;
    const uid_t owner = status_->st_uid;
    if (++links_ > kMostLinks)
      throw Error({.summary = "a destination is in a loop of symbolic links",
                   .detail = link,
                   .hint = "mend or remove the link"});
    std::array<char, PATH_MAX> buffer;
    const ssize_t size = ::readlink(link.c_str(), buffer.data(), buffer.size());
    if (size < 0) throw_errno("cannot reach a destination", link, "check each folder on the way to it");
    const std::string_view target(buffer.data(), static_cast<size_t>(size));

    path_.resize(target.starts_with('/') ? prefix_.size() : path_.rfind('/'));
    look();
    const bool spells_root = target.starts_with(prefix_ + "/");
    for (const std::string_view name : split(target.substr(spells_root ? prefix_.size() : 0), "/")) {
      step(name);
      if (status_) continue;
      throw Error({.summary = "a destination is behind a symbolic link that leads nowhere",
                   .detail = fmt::format("{} links to {}{}", link, target,
                                         prefix_.empty() ? "" : ", which is looked for inside " + prefix_),
                   .hint = "create its target, or remove the link"});
    }
    if (owner == 0 || owner == ::geteuid() || owner == status_->st_uid) return;
    throw Error({.summary = "a destination is behind another user's symbolic link to what is not theirs",
                 .detail = fmt::format("{} links to {}", link, target),
                 .hint = "if the link is right, make it yours with 'chown -h'"});
  }

  const std::string& prefix_;
  std::string path_;
  std::optional<struct stat> status_;
  int links_ = 0;
};

}  // namespace

Root::Root(const std::string& folder) {
  if (folder.empty()) throw Error({.summary = "the root is empty", .hint = "give -root a folder, or leave it out"});
  std::string existing = absolute_path(folder);
  std::vector<std::string> lacking;
  std::array<char, PATH_MAX> real{};
  while (::realpath(existing.c_str(), real.data()) == nullptr) {
    if (errno != ENOENT) throw_errno("cannot reach the root", folder, "check the path of -root");
    lacking.push_back(existing.substr(existing.rfind('/')));
    existing = folder_of(existing);
  }
  prefix_ = trim_end(real.data(), "/");
  for (; !lacking.empty(); lacking.pop_back()) missing_folders_.push_back(prefix_ += lacking.back());
}

Destination Root::find(const std::string& path) const {
  Destination found{.missing_folders = missing_folders_};
  Walk walk(prefix_);
  const std::vector<std::string_view> names = split(trim_start(path, "/"), "/");
  for (const std::string_view& name : names) {
    found.is_link = walk.step(name);
    if (!walk.status() && &name != &names.back()) found.missing_folders.push_back(walk.path());
  }
  found.path = walk.path();
  found.status = walk.status();
  if (!found.status || S_ISREG(found.status->st_mode)) return found;
  throw Error({.summary = S_ISDIR(found.status->st_mode) ? Literal("a destination is a folder")
                                                         : "a destination is not a plain file",
               .detail = found.path,
               .hint = "name the file itself, or move what is in its place"});
}

}  // namespace inlay::files
