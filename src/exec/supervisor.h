#pragma once
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "exec/handover.h"
#include "resolve/source.h"
#include "value/reader.h"

namespace inlay::sources {
class Services;
}

namespace inlay::exec {

/// What becomes of the program when a lease can be renewed no further.
enum class OnExpiry {
  kRestart,
  kSignal,  ///< Its files get the new values, and it gets `reload_signal`.
  kStop,
};

struct Task {
  std::vector<std::string> argv;
  /// Gives what `Handover::take` takes, or Pending. It is evaluated anew when a lease must be replaced.
  std::function<Value(Reader&)> evaluate;
  HandoverRules rules;
  OnExpiry on_expiry = OnExpiry::kStop;
  int reload_signal = 0;
  int stop_signal = 0;
  std::chrono::nanoseconds stop_timeout{};
  std::function<void(const Diagnostic&)> warn;
  /// Is called once nothing more will be decrypted.
  std::function<void()> forget_keys;
};

/// Runs the task's program to its end and gives its status. Leases are renewed meanwhile, and revoked on every way out.
/// Throws NotStarted, or an Error if the values cannot be read or the program had to be stopped.
int supervise(const Task& task, resolve::Sources& sources, sources::Services& services, MemoryFiles& files);

}  // namespace inlay::exec
