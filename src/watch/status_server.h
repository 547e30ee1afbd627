#pragma once
#include <mutex>
#include <string>
#include <thread>

#include "base/file.h"
#include "watch/status.h"

namespace inlay::watch {

/// Serves `/health`, `/ready` and `/metrics` on a thread of its own, so that it answers while the watcher is busy.
class StatusServer {
 public:
  /// `address` is `HOST:PORT`, or a port of 127.0.0.1. Throws if it cannot listen there.
  explicit StatusServer(const std::string& address);
  ~StatusServer();

  /// `HOST:PORT`, with the port that the system chose for 0.
  std::string address() const;
  void publish(const Status& status);

 private:
  struct Visitor;

  void serve();
  /// Whether it is done with.
  bool attend(Visitor& visitor);
  std::string answer(std::string_view request);

  Descriptor listener_;
  std::mutex mutex_;
  Status status_;
  std::thread thread_;
};

}  // namespace inlay::watch
