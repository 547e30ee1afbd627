#include "files/standing_cleanup.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>

namespace inlay::files {
namespace {

std::mutex standing_mutex;
StandingCleanup* standing = nullptr;

void remove_listed(int list) {
  std::string paths(static_cast<size_t>(::lseek(list, 0, SEEK_END)), '\0');
  if (::pread(list, paths.data(), paths.size(), 0) < 0) return;
  // A path without its NUL was cut short by the kill, and nothing was made under it.
  for (size_t at = 0, end = 0; (end = paths.find('\0', at)) != std::string::npos; at = end + 1) ::remove(&paths[at]);
}

}  // namespace

StandingCleanup::StandingCleanup() : list_(::memfd_create("inlay-candidates", MFD_CLOEXEC)) {
  if (!list_ || !process_.emplace([&] { remove_listed(list_.get()); })) return;
  const std::scoped_lock lock(standing_mutex);
  standing = this;
}

StandingCleanup::~StandingCleanup() {
  const std::scoped_lock lock(standing_mutex);
  standing = nullptr;
}

bool StandingCleanup::take(std::span<const std::string> paths) {
  const std::scoped_lock lock(standing_mutex);
  if (standing == nullptr) return false;
  std::string lines;
  for (const std::string& path : paths) lines.append(path).push_back('\0');
  const ssize_t written =
      ::pwrite(standing->list_.get(), lines.data(), lines.size(), static_cast<off_t>(standing->listed_bytes_));
  if (written != static_cast<ssize_t>(lines.size())) return false;
  standing->listed_bytes_ += lines.size();
  ++standing->takers_;
  return true;
}

void StandingCleanup::release() {
  const std::scoped_lock lock(standing_mutex);
  if (standing != nullptr && --standing->takers_ == 0 && ::ftruncate(standing->list_.get(), 0) == 0)
    standing->listed_bytes_ = 0;
}

}  // namespace inlay::files
