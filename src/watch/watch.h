#pragma once
#include <functional>
#include <memory>
#include <optional>

#include "config/blocks.h"
#include "exec/exec.h"
#include "sources/sources.h"
#include "watch/log.h"
#include "watch/placed_files.h"
#include "watch/planner/planner.h"
#include "watch/program_task.h"
#include "watch/task.h"

/// Keeps managed files, a host's bundle and a program's values fresh. `keep_watch` and `supervise` are the ways in.
/// Both run a `WatchEngine`, which carries out what the planner in `planner/` decides, with a task from a `*_task.h`.
namespace inlay::watch {

/// One reading of the configuration, and all that is made from it.
class WatchSetup {
 public:
  virtual ~WatchSetup() = default;

  virtual const config::WatchSettings& settings() const = 0;
  virtual resolve::Sources& sources() = 0;
  virtual sources::Services& services() = 0;
  /// Whether a mock stands in for every source.
  virtual bool is_mocked() const = 0;
  /// Wipes the keys that were loaded, once nothing more will be decrypted.
  virtual void forget_keys() = 0;
  /// Each gives null if the configuration has no such thing.
  virtual WatchTask* files() = 0;
  virtual ProgramTask* program() = 0;
};

/// What outlasts a reload.
struct WatchParts {
  Log& log;
  /// This is null under `exec`.
  PlacedFiles* placed = nullptr;
  /// This is null if there is no program.
  exec::UserProgram* program = nullptr;
};

struct WatchEnd {
  EndCause cause = EndCause::kStopSignal;
  /// The exit status: the program's if it has run, 1 after a failure, and else 0.
  int status = 0;
  /// The signal that stopped it, or 0.
  int signal = 0;
};

/// Runs `inlay watch`, until a stop signal or the end of the program. On the reload signal it tries what `reload` gives
/// in place of `setup`.
WatchEnd keep_watch(std::unique_ptr<WatchSetup> setup, const std::function<std::unique_ptr<WatchSetup>()>& reload,
                    const WatchParts& parts);

/// What becomes of the leases once the program has ended by itself.
enum class EndedLeases { kRevoked, kKept };

/// Runs the program of `inlay exec` to its end, and gives its status. After a failure its leases are revoked. Throws
/// NotStarted, or an Error if the values cannot be read or the program had to be stopped.
int supervise(std::unique_ptr<WatchSetup> setup, const WatchParts& parts, EndedLeases leases);

}  // namespace inlay::watch
