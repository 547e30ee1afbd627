#pragma once
#include <optional>
#include <span>
#include <vector>

#include "files/apply.h"
#include "watch/clock.h"
#include "watch/pass.h"

namespace inlay::watch {

class Log;

/// Where files go. It outlasts a reload of the configuration.
struct Target {
  /// As given: it need not exist yet.
  std::string root;
  files::State& state;
  /// For files that have left the configuration.
  files::Others others;
  files::Disclosure disclosure;
  Log& log;
  size_t renders = 0;
  size_t writes = 0;
};

/// Plans, applies and logs. When it throws, nothing has changed; what it gives went wrong later.
std::vector<Diagnostic> deliver(std::span<const files::File> files, files::Others others, Target& target);

/// What a watcher keeps fresh.
class Task {
 public:
  struct Standing {
    std::vector<Diagnostic> problems;
    size_t files = 0;
    std::optional<files::UnixTime> next_expiry;
    std::optional<int64_t> bundle_serial;
    /// When to update it, though nothing changes.
    Time due = kNever;
  };

  virtual ~Task() = default;

  /// Does what `changes` call for, and what is due: the first time, everything. A failure shows in the standing.
  virtual void update(const Changes& changes, Pass& pass) = 0;
  /// Throws if the first update would fail before it writes. It writes and issues nothing.
  virtual void rehearse(Pass& pass) = 0;

  /// All that a change to would matter.
  virtual files::Inputs inputs() const = 0;
  virtual Standing standing() const = 0;
  /// Has the next process replace the files that hold these.
  virtual void disown(const std::set<Reference>& /*issues*/) {}
};

}  // namespace inlay::watch
