#pragma once
#include <optional>
#include <string>

#include "job/api.h"

namespace inlay::job {

/// What inlay needs to know of a release of Nomad. The default is the newest.
struct Release {
  /// From 1.9.7, a template fails when its servers stay away. Before, it tries for ever by default.
  bool limits_retries = true;
  /// From 1.10.2.
  bool has_once = true;
  /// From 1.11.
  bool has_secret_blocks = true;
  /// The server's `job_tracked_versions`, if it shows that.
  std::optional<size_t> kept_versions;
};

/// Asks the agent for its version. If the token may not read that, what the agent can parse tells.
Release release_of_server(Api& api);

Release release_of_program(const std::string& path);

}  // namespace inlay::job
