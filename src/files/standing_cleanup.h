#pragma once
#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "base/cleanup.h"

namespace inlay::files {

/// One process that removes the candidates of every Staging, should inlay be killed. Without it each Staging forks its
/// own, at a cost that grows with inlay's memory. At most one exists at a time.
///
/// The process keeps a copy of the memory and the descriptors, so make it before secrets are read or files are opened.
class StandingCleanup {
 public:
  StandingCleanup();
  StandingCleanup(const StandingCleanup&) = delete;
  StandingCleanup& operator=(const StandingCleanup&) = delete;
  ~StandingCleanup();

  /// Has files and empty folders removed in this order after a kill, until `release` is called. It gives false, and
  /// needs no `release`, if no StandingCleanup exists or it cannot take them.
  static bool take(std::span<const std::string> paths);
  static void release();

 private:
  /// A file in memory with the paths, each ended by a NUL. It is emptied when the last taker releases it.
  Descriptor list_;
  size_t listed_bytes_ = 0;
  size_t takers_ = 0;
  std::optional<CleanupProcess> process_;
};

}  // namespace inlay::files
