#pragma once
#include <chrono>
#include <span>
#include <string>

#include "config/configuration.h"

namespace inlay::config {

struct Row;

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

std::span<const Row> watch_rows();
WatchSettings watch_settings(const Configuration& configuration);

}  // namespace inlay::config
