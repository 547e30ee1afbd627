#pragma once
#include <atomic>

#include "base/file.h"
#include "base/function_ref.h"

namespace inlay {

/// A process that cleans up after this one, should this one be killed while the janitor is in scope. It is no help
/// against a power cut or a kill of every process, and there is none when the system has no process to spare.
class Janitor {
 public:
  /// `clean` runs in a forked child. It sees memory and descriptors as they are now, and may take no lock but malloc's,
  /// which fork makes safe.
  explicit Janitor(FunctionRef<void()> clean);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

  /// False, with `errno` set, if it could not be started.
  explicit operator bool() const { return id_ > 0; }
  /// Has it clean up although this process lives, and waits for that. Safe in a signal handler.
  void clean_now();

 private:
  /// Our end of a socket, whose closing sets the janitor to work.
  Descriptor lifeline_;
  std::atomic<int> id_ = -1;
};

}  // namespace inlay
