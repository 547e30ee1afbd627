#pragma once
#include <cstdint>
#include <optional>
#include <string>

namespace inlay::watch {

/// How the watcher is doing. Times are seconds since 1970.
struct Status {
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
  /// `ok`, `starting` or `failing`.
  const char* word() const;
};

std::string health_json(const Status& status);
/// In Prometheus's text format.
std::string metrics_text(const Status& status);

}  // namespace inlay::watch
