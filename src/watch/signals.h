#pragma once
#include "base/file.h"

namespace inlay::watch {

/// Catches SIGHUP, SIGINT and SIGTERM for the rest of the process. The same request to stop, made twice, ends it at
/// once.
class Signals {
 public:
  struct Received {
    bool reload = false;
    bool stop = false;
  };

  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  /// Can be read when there is something to take.
  int descriptor() const { return reading_.get(); }
  Received take() const;

 private:
  Descriptor reading_;
  Descriptor writing_;
};

}  // namespace inlay::watch
