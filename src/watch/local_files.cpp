#include "watch/local_files.h"

#include <fmt/core.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/file.h"
#include "base/strings.h"

namespace inlay::watch {
namespace {

constexpr uint32_t kEvents =
    IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE | IN_DELETE | IN_MOVE_SELF | IN_ONLYDIR;

/// The names of the files that inlay stages begin so.
constexpr std::string_view kOwnPrefix = ".inlay-";

/// The stamp is not empty, even for an empty folder.
std::string stamp_of_folder(const std::string& folder) {
  const auto names = names_in_folder(folder);
  return names ? "/" + join(*names, "/") : "";
}

/// Gives a text that changes with `path`, and is empty if nothing is there. A folder's times would also count files
/// that came and went.
std::string stamp_of(const std::string& path) {
  if (path.empty()) return stamp_of_folder(".");
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return "";
  if (S_ISDIR(status.st_mode)) return stamp_of_folder(path);
  return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

template <typename Set>
bool share_any(const Set& few, const Set& many) {
  return std::ranges::any_of(few, [&](const auto& one) { return many.contains(one); });
}

}  // namespace

LocalFiles::Seen LocalFiles::see(const std::string& path) {
  if (!inotify_) inotify_ = Descriptor(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  Seen seen;
  const auto watch = [&](const std::string& folder, const std::string& name) {
    const int id = ::inotify_add_watch(inotify_.get(), folder.empty() ? "." : folder.c_str(), kEvents);
    if (id < 0) return false;
    watches_.insert(id);
    seen.places.emplace(id, name);
    return true;
  };
  // A path is watched from the nearest folder above it that exists.
  const auto watch_above = [&](std::string inner) {
    while (!watch(folder_of(inner), inner.substr(inner.rfind('/') + 1)) && folder_of(inner) != inner) {
      inner = folder_of(inner);
    }
  };
  watch(path, "");
  watch_above(path);
  if (std::array<char, PATH_MAX> target{}; ::realpath(path.c_str(), target.data()) != nullptr) {
    watch_above(target.data());
  }
  seen.stamp = stamp_of(path);
  return seen;
}

void LocalFiles::add(const std::string& path) {
  if (!paths_.contains(path)) paths_[path] = see(path);
}

void LocalFiles::keep_only(const std::set<std::string>& paths) {
  std::erase_if(paths_, [&](const auto& known) { return !paths.contains(known.first); });
  for (const std::string& path : paths) add(path);
  std::set<int> needed;
  for (const auto& [path, seen] : paths_) {
    for (const Place& place : seen.places) needed.insert(place.first);
  }
  for (const int id : std::exchange(watches_, needed)) {
    if (!needed.contains(id)) ::inotify_rm_watch(inotify_.get(), id);
  }
}

std::set<std::string> LocalFiles::take_changes() {
  std::set<Place> written;
  // A file that inlay itself moves into place changes no link, so only the paths that lead there are worth a look.
  std::set<Place> replaced;
  uint32_t own_move = 0;
  bool all_are_worth_a_look = false;
  alignas(inotify_event) std::array<char, 16384> buffer;
  for (ssize_t size = 0; (size = ::read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    for (const char* next = buffer.data(); next < buffer.data() + size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(next);
      const Place place(event.wd, event.len > 0 ? next + sizeof event : "");
      next += sizeof event + event.len;
      if (place.second.starts_with(kOwnPrefix)) {
        own_move = event.cookie;
        continue;
      }
      if ((event.mask & IN_MODIFY) != 0) {
        being_written_.insert(place);
        continue;
      }
      if ((event.mask & IN_ATTRIB) == 0) being_written_.erase(place);
      // Two writes within one tick of the file system's clock leave the same stamp.
      if ((event.mask & IN_CLOSE_WRITE) != 0) written.insert(place);
      const bool is_own = event.cookie != 0 && event.cookie == own_move;
      if (is_own) replaced.insert({place, {event.wd, ""}});
      all_are_worth_a_look = all_are_worth_a_look || !is_own;
    }
  }
  if (all_are_worth_a_look) return compare(written, nullptr);
  return replaced.empty() ? std::set<std::string>() : compare(written, &replaced);
}

std::set<std::string> LocalFiles::look() {
  being_written_.clear();
  return compare({}, nullptr);
}

std::set<std::string> LocalFiles::compare(const std::set<Place>& written, const std::set<Place>* touched) {
  std::set<std::string> changed;
  for (auto& [path, seen] : paths_) {
    if ((touched != nullptr && !share_any(*touched, seen.places)) || share_any(seen.places, being_written_)) continue;
    const bool was_written = share_any(seen.places, written);
    if (!was_written && !seen.stamp.empty() && stamp_of(path) == seen.stamp) continue;
    const std::string before = std::exchange(seen, see(path)).stamp;
    if (was_written || seen.stamp != before) changed.insert(path);
  }
  return changed;
}

}  // namespace inlay::watch
