#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/error.h"
#include "exec/streams.h"

namespace inlay::exec {

using ProgramEnvironment = std::map<std::string, std::string>;

/// The program could not be started.
class NotStarted : public Error {
 public:
  NotStarted(Diagnostic diagnostic, int status) : Error(std::move(diagnostic)), status_(status) {}

  /// The status that a shell would give: 126 or 127.
  int status() const { return status_; }

 private:
  int status_;
};

/// Gives the number of `TERM`, `SIGTERM` or `15`. Throws for another text.
int signal_named(std::string_view name, const Range& where);

/// The user's program. It gets the signals that are sent to us. Once a program has started, this thread blocks them
/// for good, so that none can end us before the leases are revoked.
class ChildProgram {
 public:
  using Clock = std::chrono::steady_clock;

  /// Throws NotStarted. `secrets` must outlive this object.
  ChildProgram(const std::vector<std::string>& argv, const ProgramEnvironment& environment,
               const MaskedSecrets& secrets);
  ChildProgram(const ChildProgram&) = delete;
  ChildProgram& operator=(const ChildProgram&) = delete;
  /// Kills the program if it still runs.
  ~ChildProgram();

  /// Gives the program's status as a shell would, or nothing if the deadline comes first.
  std::optional<int> wait(std::optional<Clock::time_point> deadline = {});
  void send(int signal);
  /// Sends `signal`, and kills the program if it has not ended within `timeout`.
  int stop(int signal, Clock::duration timeout);
  /// Whether someone has sent us a signal that ends a program.
  bool was_told_to_end();
  /// Calls `Streams::finish`, once the program has ended.
  OutputFaults finish_output() { return streams_.finish(); }

 private:
  void watch_signals();
  void pass_on(const siginfo_t& signal);
  /// Collects the program's status, and gives whether it has ended.
  bool reap();
  void suspend_with_child();

  sigset_t signals_;
  Streams streams_;
  pid_t id_ = 0;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<int> status_;
  bool told_to_end_ = false;
  /// While the owner waits we run no other program, and so any other child is an orphan that came to us as process 1.
  bool owner_is_waiting_ = false;
  std::jthread watcher_;
};

}  // namespace inlay::exec
