#pragma once
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/error.h"
#include "exec/spawn.h"
#include "exec/streams.h"

namespace inlay::exec {

/// The number of `TERM`, `SIGTERM` or `15`. Throws for another text.
int signal_named(std::string_view name, const Range& where);

/// The user's program. It gets the signals that are sent to us. From the first Child on, this thread holds them back
/// for good, so that none can end us before the leases are revoked.
class Child {
 public:
  using Clock = std::chrono::steady_clock;

  /// Throws NotStarted. `secrets` must outlive it.
  Child(const std::vector<std::string>& argv, const Environment& environment, const Secrets& secrets);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Kills it if it still runs.
  ~Child();

  /// Its status as a shell gives it, or nothing if the deadline comes first.
  std::optional<int> wait(std::optional<Clock::time_point> deadline = {});
  void send(int signal);
  /// Sends `signal`, and kills it if it has not ended within `patience`.
  int stop(int signal, Clock::duration patience);
  /// Whether someone has sent us a signal that ends a program.
  bool was_told_to_end();
  /// Once it has ended: see `Streams::finish`.
  OutputFaults finish_output() { return streams_.finish(); }

 private:
  void watch_signals();
  void pass_on(const siginfo_t& signal);
  /// True once it has ended.
  bool reap();
  void suspend_with_child();

  sigset_t signals_;
  Streams streams_;
  pid_t id_ = 0;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<int> status_;
  bool told_to_end_ = false;
  /// While it is, we run no other program, and so any other child is an orphan that came to us as process 1.
  bool owner_is_waiting_ = false;
  std::jthread watcher_;
};

}  // namespace inlay::exec
