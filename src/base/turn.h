#pragma once
#include <chrono>
#include <mutex>

#include "base/functional.h"

/// The threads of `watch` and `exec` take turns: one runs at a time, and lets the others run only while it waits for a
/// server, a program or the disk. So they share clients and caches without a lock for each, and what one of them sees
/// changes only across a `Pause`. In every other command no thread has a turn, and a pause does nothing.
namespace inlay {

/// Waits for the turn, and holds it for a scope.
class Turn {
 public:
  Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  /// Whether this thread has the turn.
  static bool is_held();
};

/// Gives the turn up for a scope, in which the thread may touch nothing that it shares.
class Pause {
 public:
  Pause();
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause();

  /// Takes the turn back for as long as `work` runs.
  void resume_for(FunctionRef<void()> work) const;

 private:
  bool had_turn_;
};

/// Locks a mutex that is held across a pause, as that of a login is. The thread waits for it without the turn: with a
/// plain lock, the holder could never go on.
class TurnLock {
 public:
  explicit TurnLock(std::recursive_mutex& mutex);

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

/// A descriptor that becomes readable when this thread is to give up its requests and programs, or -1.
inline thread_local int interruption = -1;

bool is_interrupted();
/// Pauses for `length`, or until the thread is interrupted.
void pause_for(std::chrono::nanoseconds length);

}  // namespace inlay
