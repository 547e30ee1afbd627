#pragma once
#include "base/file.h"
#include "base/function_ref.h"

namespace inlay {

/// A process that cleans up after this one, should this one be killed while the janitor is in scope. It is no help
/// against a power cut or a kill of every process, and there is none when the system has no process to spare.
class Janitor {
 public:
  /// `clean` runs in a forked child. It sees memory and descriptors as they are now, and may only make system calls.
  explicit Janitor(FunctionRef<void()> clean);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

 private:
  /// Our end of a pipe, whose closing sets the janitor to work.
  Descriptor lifeline_;
  int id_ = -1;
};

}  // namespace inlay
