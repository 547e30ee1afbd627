#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/file.h"

namespace inlay::watch {

/// How the watcher is doing. Times are seconds since 1970.
struct WatchStatus {
  /// Whether every file has been put in place since the start.
  bool ready = false;
  size_t problems = 0;
  size_t files = 0;
  size_t references = 0;
  size_t queries = 0;
  /// When it was last true that nothing was wrong.
  std::optional<int64_t> last_success;
  std::optional<int64_t> next_expiry;
  std::optional<int64_t> token_expiry;
  std::optional<int64_t> bundle_serial;
  bool configuration_loaded = true;
  size_t errors = 0;
  size_t renders = 0;
  size_t writes = 0;

  bool is_healthy() const { return ready && problems == 0; }
  /// Gives `ok`, `starting` or `failing`.
  const char* word() const;
};

std::string health_json(const WatchStatus& status);
/// Writes the figures in Prometheus's text format.
std::string metrics_text(const WatchStatus& status);

/// Serves `/health`, `/ready` and `/metrics` on a thread of its own, so that it answers while the watcher is busy.
class StatusServer {
 public:
  /// `address` is `HOST:PORT`, or a port of 127.0.0.1. Throws if it cannot listen there.
  explicit StatusServer(const std::string& address);
  ~StatusServer();

  /// Gives `HOST:PORT`, with the port that the system chose for 0.
  std::string address() const;
  void publish(const WatchStatus& status);

 private:
  struct Client;

  void serve();
  /// Reads what has arrived and answers a whole request. Gives whether the connection is done with.
  bool read_request(Client& client);
  std::string answer(std::string_view request);

  Descriptor listener_;
  std::mutex mutex_;
  WatchStatus status_;
  std::thread thread_;
};

}  // namespace inlay::watch
