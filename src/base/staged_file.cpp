#include "base/staged_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/file.h"
#include "base/signals.h"
#include "base/strings.h"

namespace inlay {
namespace {

constexpr int kMostLinks = 40;

[[noreturn]] void throw_unwritable(std::string_view path) {
  throw_errno("cannot write a file", path, "check that its folder exists and has space, and that you may write there");
}

std::string folder_holding(const std::string& path) {
  const std::string folder = folder_of(path);
  return folder.empty() ? "." : folder;
}

bool is_in_proc(const std::string& path) {
  struct statfs system{};
  return ::statfs(folder_holding(path).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// Follows symbolic links to a name that need not exist. It stops in /proc, whose links stand for open descriptors.
std::string follow_links(std::string path) {
  std::string link(PATH_MAX, '\0');
  for (int followed = 0; followed < kMostLinks && !is_in_proc(path); ++followed) {
    const ssize_t size = ::readlink(path.c_str(), link.data(), link.size());
    if (size < 0) break;
    path = path_from(folder_of(path), std::string_view(link).substr(0, static_cast<size_t>(size)));
  }
  return path;
}

/// One of our own descriptors is shared, not opened anew: it may be a socket, or a file that the shell writes to
/// next.
Descriptor open_directly(const std::string& path) {
  for (const std::string_view own : {"/proc/self/fd/", "/dev/fd/"}) {
    if (!path.starts_with(own)) continue;
    char* end = nullptr;
    const auto fd = static_cast<int>(std::strtol(path.c_str() + own.size(), &end, 10));
    if (*end == '\0') return Descriptor(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  }
  return Descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
}

/// A staged file that needs a name takes this one if it is free, so that the next write knows where a crash left it.
std::string usual_name_beside(const std::string& path) {
  constexpr size_t kLongestPart = 100;
  return path_from(folder_of(path), fmt::format(".inlay-{}~", path.substr(path.rfind('/') + 1, kLongestPart)));
}

std::string unused_name_beside(const std::string& path) {
  return fmt::format("{}{:08x}{:08x}", usual_name_beside(path), ::arc4random(), ::arc4random());
}

bool is_name_of(const std::string& name, const Descriptor& file) {
  struct stat named{};
  struct stat opened{};
  return ::lstat(name.c_str(), &named) == 0 && ::fstat(file.get(), &opened) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino;
}

/// A writer holds this lock on its staged file, so one that can be locked is a leftover.
bool lock(const Descriptor& file) { return file && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0; }

void remove_if_name_of(const std::string& name, const Descriptor& file) {
  if (is_name_of(name, file)) ::unlink(name.c_str());
}

void remove_leftover(const std::string& name) {
  // NFS locks only what is open for writing, which the leftover's mode may forbid.
  for (const int access : {O_RDWR, O_RDONLY}) {
    const Descriptor file(::open(name.c_str(), access | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (lock(file)) return remove_if_name_of(name, file);
  }
}

bool copy_over(const Descriptor& target, const Descriptor& source, off_t size) {
  off_t copied = 0;
  if (::lseek(target.get(), 0, SEEK_SET) != 0) return false;
  while (copied < size && ::sendfile(target.get(), source.get(), &copied, static_cast<size_t>(size - copied)) > 0) {
  }
  return copied == size && ::ftruncate(target.get(), size) == 0 && ::fsync(target.get()) == 0;
}

}  // namespace

void copy_extended_attributes(const std::string& from, int to) {
  ::fremovexattr(to, "system.posix_acl_access");
  if (::listxattr(from.c_str(), nullptr, 0) <= 0) return;
  std::string names(XATTR_LIST_MAX, '\0');
  const ssize_t size = ::listxattr(from.c_str(), names.data(), names.size());
  if (size <= 0) return;
  names.resize(static_cast<size_t>(size) - 1);
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const std::string_view name : split(names, std::string_view("\0", 1))) {
    const std::string terminated(name);
    const ssize_t length = ::getxattr(from.c_str(), terminated.c_str(), value.data(), value.size());
    if (length >= 0) ::fsetxattr(to, terminated.c_str(), value.data(), static_cast<size_t>(length), 0);
  }
}

void sync_folder(const std::string& folder) {
  const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened) ::fsync(opened.get());
}

StagedFile::StagedFile(std::string path, const Permissions& permissions)
    : path_(std::move(path)), target_(follow_links(path_)) {
  struct stat old{};
  const bool exists = ::stat(target_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) throw_unwritable(path_);
  if (exists && (!S_ISREG(old.st_mode) || is_in_proc(target_))) {
    method_ = Method::kDirect;
    file_ = open_directly(target_);
    if (!file_) throw_unwritable(path_);
    return;
  }

  stage(exists || permissions.mode ? 0600 : permissions.new_file_mode);
  std::optional<mode_t> mode = permissions.mode;
  if (exists) {
    const bool keeps_owner = ::fchown(file_.get(), old.st_uid, old.st_gid) == 0;
    method_ = keeps_owner && old.st_nlink == 1 ? Method::kRename : Method::kOverwrite;
    if (keeps_owner) copy_extended_attributes(target_, file_.get());
    if (keeps_owner && !mode) mode = old.st_mode & ALLPERMS;
    forced_mode_ = permissions.mode;
  }
  if (mode) set_mode(*mode);
}

StagedFile::Name::~Name() {
  if (!path.empty()) ::unlink(path.c_str());
}

void StagedFile::stage(mode_t mode) {
  remove_leftover(usual_name_beside(target_));
  // A file without a name can be given one only through /proc.
  if (::access("/proc/self/fd", X_OK) == 0) {
    file_ = Descriptor(::open(folder_holding(target_).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
    if (file_) return;
  }
  const auto create = [&](const std::string& name) {
    staged_.path.clear();
    file_ = Descriptor(::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
    if (file_) staged_.path = name;
    return static_cast<bool>(file_);
  };
  // Another writer may take the new file for a leftover before it is locked. Where there are no locks, none will.
  if (create(usual_name_beside(target_)) && (lock(file_) || errno != EWOULDBLOCK) && is_name_of(staged_.path, file_))
    return;
  if (!create(unused_name_beside(target_))) throw_unwritable(path_);
}

void StagedFile::set_mode(mode_t mode) {
  if (::fchmod(file_.get(), mode) != 0)
    throw_errno("cannot set a file's mode", path_, "check that the file is yours, and that its file system has modes");
}

void StagedFile::write(std::string_view bytes) { write_all(file_.get(), bytes, path_); }

bool StagedFile::link_as(const std::string& name) const {
  const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
  return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void StagedFile::commit() {
  if (is_direct()) return;
  if (::fsync(file_.get()) != 0) throw_unwritable(path_);
  const BlockedSignals held = BlockedSignals::that_end_a_program();
  const bool created = method_ == Method::kCreate && staged_.path.empty() && link_as(target_);
  if (!created) replace();
  sync_folder(folder_holding(target_));
}

bool StagedFile::commit_if(FunctionRef<bool()> is_unchanged) {
  // The folder is locked, not the file, which the rename replaces. Without locks the comparison still narrows the race.
  const Descriptor folder(::open(folder_holding(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder) ::flock(folder.get(), LOCK_EX);
  if (!is_unchanged()) return false;
  commit();
  return true;
}

void StagedFile::replace() {
  const std::string usual = usual_name_beside(target_);
  const std::string spare = unused_name_beside(target_);
  const CleanupProcess cleanup([&] {
    for (const std::string* name : {&usual, &spare, &std::as_const(staged_.path)}) remove_if_name_of(*name, file_);
  });
  if (staged_.path.empty()) {
    const bool has_usual_name = lock(file_) && link_as(usual);
    if (!has_usual_name && !link_as(spare)) throw_unwritable(path_);
    staged_.path = has_usual_name ? usual : spare;
  }
  if (method_ != Method::kOverwrite) {
    if (::rename(staged_.path.c_str(), target_.c_str()) == 0) return staged_.path.clear();
    if (errno != EBUSY) throw_unwritable(path_);
  }
  overwrite();
}

void StagedFile::overwrite() {
  const off_t size = ::lseek(file_.get(), 0, SEEK_END);
  const Descriptor target(::open(target_.c_str(), O_WRONLY | O_CLOEXEC));
  if (!target || (forced_mode_ && ::fchmod(target.get(), *forced_mode_) != 0)) throw_unwritable(path_);
  if (size > 0 && ::fallocate(target.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP) {
    throw_unwritable(path_);
  }

  // From here on the copy may be the only whole one, so it gets a name that no later write removes.
  const std::string copy = unused_name_beside(target_) + ".whole";
  const CleanupProcess cleanup([&] {
    if (is_name_of(copy, file_) && copy_over(target, file_, size)) ::unlink(copy.c_str());
  });
  if (::rename(staged_.path.c_str(), copy.c_str()) != 0) throw_unwritable(path_);
  staged_.path.clear();
  sync_folder(folder_holding(target_));
  if (!copy_over(target, file_, size)) {
    throw_errno("a file was written only in part", fmt::format("{} (its whole new content is in {})", path_, copy),
                "copy the whole content over the file");
  }
  ::unlink(copy.c_str());
}

void refuse_secret_in_public_file(const std::string& path, std::optional<mode_t> mode) {
  const std::string target = follow_links(path);
  struct stat status{};
  if (mode || is_in_proc(target) || ::stat(target.c_str(), &status) != 0) return;
  if (!S_ISREG(status.st_mode) || (status.st_mode & S_IROTH) == 0) return;
  throw Error(secret_readable_by_all(path, status.st_mode,
                                     "say who may read it with -mode, such as -mode 0600, or 0640 for its group too"));
}

void write_file(const std::string& path, std::string_view bytes, const Permissions& permissions) {
  StagedFile file(path, permissions);
  file.write(bytes);
  file.commit();
}

}  // namespace inlay
