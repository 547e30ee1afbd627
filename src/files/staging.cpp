#include "files/staging.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ranges>
#include <set>

#include "base/file.h"
#include "base/parallel.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "base/turn.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "files/standing_cleanup.h"
#include "formats/time.h"

namespace inlay::files {
namespace {

constexpr std::string_view kStagedPrefix = ".inlay-";
constexpr size_t kTagDigits = 12;
constexpr size_t kLongestEnding = 16;
/// The writers mostly wait for the disk, which can then sync many files at once.
constexpr size_t kWriters = 8;
constexpr auto kUnchanged = static_cast<id_t>(-1);

[[noreturn]] void throw_unwritable(const std::string& path) {
  throw_errno("cannot write a file", path, "check that its folder has space, and that you may write there");
}

[[noreturn]] void throw_mounted(const std::string& path) {
  throw Error({.summary = "a file cannot be replaced, because it is a mount point",
               .detail = path,
               .hint = "set in_place = true to overwrite it instead, or mount its folder"});
}

[[noreturn]] void throw_not_owner(const std::string& path) {
  throw_errno("cannot give a file its owner, group and mode", path,
              "run as root; in_place = true can write a file that is another user's");
}

/// `staged_stem` says how the names of a destination's candidates begin.
std::string staged_stem(const std::string& destination) {
  const std::string tag = crypto::to_hex(crypto::digest(crypto::Hash::kSha256, last_name(destination)));
  return std::string(kStagedPrefix) + tag.substr(0, kTagDigits);
}

std::string staged_path(const std::string& destination) {
  return path_from(folder_of(destination), staged_stem(destination) + "-" + crypto::to_hex(crypto::random_bytes(6)));
}

/// A candidate keeps its destination's ending, since a validator may go by that.
std::string_view ending_of(std::string_view path) {
  const size_t dot = last_name(path).rfind('.');
  const std::string_view ending = dot == std::string_view::npos ? "" : last_name(path).substr(dot);
  return ending.size() <= kLongestEnding ? ending : "";
}

std::string backup_path(const std::string& destination) {
  const std::string time = replace_all(replace_all(formats::rfc3339_text({now()}), "-", ""), ":", "");
  std::string path = fmt::format("{}.{}~", destination, time);
  for (int count = 2; ::access(path.c_str(), F_OK) == 0; ++count)
    path = fmt::format("{}.{}-{}~", destination, time, count);
  return path;
}

bool overwrites(const Change& change) { return change.action == FileAction::kUpdate && change.file.placement.in_place; }

bool is_mount_point(const std::string& path) {
  struct statx status{};
  return ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

bool is_writable_in_place_only(const std::string& path) {
  return ::eaccess(folder_of(path).c_str(), W_OK) != 0 && ::eaccess(path.c_str(), W_OK) == 0;
}

Descriptor open_existing(const std::string& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_NOFOLLOW | O_CLOEXEC));
  if (!file) throw_unwritable(path);
  return file;
}

void set_owner(int file, const Access& access, const std::string& path) {
  if (!access.owner && !access.group) return;
  if (::fchown(file, access.owner.value_or(kUnchanged), access.group.value_or(kUnchanged)) != 0) throw_not_owner(path);
}

void set_mode(int file, mode_t mode, const std::string& path) {
  if (::fchmod(file, mode) != 0) throw_not_owner(path);
}

/// Runs `meanwhile` while the file allows only what both its old and its new mode do.
void mend_access(int file, const Change& change, FunctionRef<void()> meanwhile) {
  if (change.keeps_access()) return meanwhile();
  set_mode(file, change.destination.status->st_mode & *change.access.mode & ACCESSPERMS, change.destination.path);
  set_owner(file, change.access, change.destination.path);
  meanwhile();
  set_mode(file, *change.access.mode, change.destination.path);
}

/// Throws if `mend_access` would be refused.
void check_may_mend(const Change& change) {
  const struct stat& old = *change.destination.status;
  const uid_t self = ::geteuid();
  const bool keeps_group = change.access.group == old.st_gid;
  const bool is_own = old.st_uid == self && change.access.owner == self &&
                      (keeps_group || change.access.group == ::getegid() || ::group_member(*change.access.group) != 0);
  errno = EPERM;
  if (!change.keeps_access() && self != 0 && !is_own) throw_not_owner(change.destination.path);
}

void write_staged(const std::string& path, std::string_view bytes, const Access& access, const Destination& beside) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw_unwritable(beside.path);
  set_owner(file.get(), access, beside.path);
  write_all(file.get(), bytes, beside.path);
  if (beside.status) copy_extended_attributes(beside.path, file.get());
  set_mode(file.get(), *access.mode, beside.path);
  if (::fsync(file.get()) != 0) throw_unwritable(beside.path);
}

void make_folder(const std::string& path, const Access& access) {
  if (::mkdir(path.c_str(), 0700) != 0) {
    if (errno == EEXIST) return;
    throw_errno("cannot make a folder", path, "check that there is space, and that you may write there");
  }
  const Descriptor folder = open_existing(path, O_RDONLY | O_DIRECTORY);
  struct stat made{};
  ::fstat(folder.get(), &made);
  set_owner(folder.get(), access, path);
  set_mode(folder.get(), access.mode.value_or(0755 | (made.st_mode & S_ISGID)), path);
}

void reserve_space(const Change& change) {
  const Descriptor file = open_existing(change.destination.path, O_WRONLY);
  const auto size = static_cast<off_t>(change.file.content.as_text().size());
  if (size > 0 && ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP) {
    throw_unwritable(change.destination.path);
  }
}

void overwrite(const Change& change) {
  const std::string& path = change.destination.path;
  const std::string& bytes = change.file.content.as_text();
  const Descriptor file = open_existing(path, O_WRONLY);
  mend_access(file.get(), change, [&] {
    write_all(file.get(), bytes, path);
    if (::ftruncate(file.get(), static_cast<off_t>(bytes.size())) != 0) throw_unwritable(path);
  });
  if (::fsync(file.get()) != 0) throw_unwritable(path);
}

void move(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return;
  if (errno == EBUSY) throw_mounted(to);
  throw_unwritable(to);
}

void remove_stale_in(const std::string& folder, const std::set<std::string>& stems) {
  for (const std::string& name : names_in_folder(folder).value_or(std::vector<std::string>())) {
    if (stems.contains(name.substr(0, kStagedPrefix.size() + kTagDigits))) ::unlink(path_from(folder, name).c_str());
  }
}

}  // namespace

Staging::Staging(const Plan& plan) : plan_(plan), slots_(plan.changes.size()) {
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Change& change = plan.changes[i];
    if (!change.writes_content()) continue;
    const Placement& placement = change.file.placement;
    const std::string& path = change.destination.path;
    if (!placement.validate.empty()) {
      slots_[i].candidate = staged_path(path).append(ending_of(path));
    } else if (!overwrites(change)) {
      slots_[i].candidate = staged_path(path);
    }
    if (placement.backup && change.action == FileAction::kUpdate) slots_[i].backup = staged_path(path);
    for (const std::string& folder : change.destination.missing_folders) {
      // A block's folder attributes are for the folder that holds its file.
      Access& access = new_folders_[folder];
      const bool is_unclaimed = !access.mode && !access.owner && !access.group;
      if (is_unclaimed && &folder == &change.destination.missing_folders.back()) access = change.folder_access;
    }
  }
}

Staging::~Staging() {
  remove_uncommitted();
  if (has_standing_cleanup_) StandingCleanup::release();
}

std::vector<std::string> Staging::uncommitted() const {
  std::vector<std::string> paths;
  for (const Slot& slot : slots_) {
    if (!slot.candidate.empty()) paths.push_back(slot.candidate);
    if (!slot.backup.empty()) paths.push_back(slot.backup);
  }
  // A folder that got its file is not empty, and stays. The slash keeps a file of that name from being removed.
  for (const auto& folder : std::views::reverse(new_folders_)) paths.push_back(folder.first + "/");
  return paths;
}

void Staging::remove_uncommitted() const {
  for (const std::string& path : uncommitted()) ::remove(path.c_str());
}

void Staging::prepare() {
  std::vector<size_t> touched;
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (plan_.changes[i].touches_file()) touched.push_back(i);
  }
  if (touched.empty()) return;
  has_standing_cleanup_ = StandingCleanup::take(uncommitted());
  if (!has_standing_cleanup_) cleanup_.emplace([&] { remove_uncommitted(); });
  for (const auto& [path, access] : new_folders_) make_folder(path, access);
  parallel_for(touched.size(), [&](size_t i) { prepare(plan_.changes[touched[i]], slots_[touched[i]]); }, kWriters);
}

void Staging::prepare(const Change& change, const Slot& slot) const {
  const Destination& destination = change.destination;
  if (change.action == FileAction::kAttributes || overwrites(change)) {
    check_may_mend(change);
  } else if (destination.status && is_mount_point(destination.path)) {
    throw_mounted(destination.path);
  }
  if (change.action == FileAction::kUpdate && !overwrites(change) && is_writable_in_place_only(destination.path)) {
    throw Error({.summary = "a file cannot be replaced, because you may not write to its folder",
                 .detail = destination.path,
                 .hint = "set in_place = true to overwrite it instead"});
  }
  if (change.action == FileAction::kRemove && ::eaccess(folder_of(destination.path).c_str(), W_OK) != 0) {
    throw_errno("cannot remove a file", destination.path, "check that you may write to its folder");
  }
  const bool keeps_owner = !overwrites(change) || ::geteuid() == 0;
  const auto staged_access = [&](const Access& access) { return keeps_owner ? access : Access{.mode = 0600}; };
  if (overwrites(change)) reserve_space(change);
  if (!slot.candidate.empty()) {
    write_staged(slot.candidate, change.file.content.as_text(), staged_access(change.access), destination);
  }
  if (!slot.backup.empty()) {
    const struct stat& old = *destination.status;
    const Access access{old.st_mode & *change.access.mode & ACCESSPERMS, old.st_uid, old.st_gid};
    write_staged(slot.backup, read_file(destination.path), staged_access(access), destination);
  }
}

void Staging::commit(size_t index) {
  const Change& change = plan_.changes[index];
  const std::string& path = change.destination.path;
  Slot& slot = slots_[index];
  const std::string& suffix = change.file.placement.backup_suffix;
  if (!slot.backup.empty()) move(slot.backup, suffix.empty() ? backup_path(path) : path + suffix);
  if (overwrites(change)) {
    overwrite(change);
  } else if (change.writes_content()) {
    move(slot.candidate, path);
    slot = {};
  } else if (change.action == FileAction::kAttributes) {
    mend_access(open_existing(path, O_RDONLY).get(), change, [] {});
  } else if (change.action == FileAction::kRemove && change.file.placement.backup) {
    move(path, backup_path(path));
  } else if (change.action == FileAction::kRemove && ::unlink(path.c_str()) != 0) {
    throw_errno("cannot remove a file", path, "check that you may write to its folder");
  }
}

void Staging::sync_folders() const {
  std::set<std::string> folders;
  for (const Change& change : plan_.changes) {
    if (change.touches_file()) folders.insert(folder_of(change.destination.path));
  }
  for (const auto& made : new_folders_) folders.insert(folder_of(made.first));
  const Pause pause;
  for (const std::string& folder : folders) sync_folder(folder);
}

void remove_stale_candidates(const Plan& plan) {
  std::map<std::string, std::set<std::string>> stems;
  for (const Change& change : plan.changes) {
    stems[folder_of(change.destination.path)].insert(staged_stem(change.destination.path));
  }
  for (const auto& [folder, of_folder] : stems) remove_stale_in(folder, of_folder);
}

}  // namespace inlay::files
