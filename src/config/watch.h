#pragma once
#include <chrono>
#include <span>
#include <string>

#include "config/config.h"

namespace inlay::config {

/// The `watch` block. docs/watch.md says what each key means.
struct WatchSettings {
  enum class LogFormat { kText, kJson };
  enum class LeasesOnExit { kKeep, kRevoke };

  std::chrono::nanoseconds gather;
  std::chrono::nanoseconds gather_max;
  std::chrono::nanoseconds poll;
  size_t max_queries;
  /// Empty for no endpoint.
  std::string listen;
  LogFormat log_format;
  LeasesOnExit leases_on_exit;
};

WatchSettings watch_settings(const Configuration& configuration);

}  // namespace inlay::config
