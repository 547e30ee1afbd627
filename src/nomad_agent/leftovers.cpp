#include "nomad_agent/leftovers.h"

#include <algorithm>

#include "base/strings.h"

namespace inlay::nomad_agent {
namespace {

/// These blocks, and all inside them, take any key.
constexpr std::string_view kUnchecked[] = {
    "vault",
    "consul",
    "ui",
    "limits",
    "rpc",
    "reporting",
    "eventlog",
    "sentinel",
    "plugin",
    "keyring",
    "audit.sink",
    "audit.filter",
    "client.template",
    "client.artifact",
    "client.users",
    "client.drain_on_shutdown",
    "client.host_volume",
    "client.host_network",
    "client.fingerprint",
    "server.search",
    "server.raft_boltdb",
    "server.default_scheduler_config",
};

struct Allowance {
  std::string_view block;
  /// Joined by spaces.
  std::string_view words;
  size_t times;
};

constexpr size_t kAlways = 1'000'000'000;

constexpr Allowance kAllowances[] = {
    {"", "options meta chroot_env servers template enabled_schedulers start_join retry_join datadog_tags", 1},
    {"", "server_join", 2},
    {"", "client", 6},
    {"", "server", 4},
    {"", "telemetry", 1},
    {"", "license http_api_response_headers default_identity service_identity task_identity", kAlways},
    {"client", "stats function_denylist disable_file_sandbox max_stale wait wait_bounds block_query_wait", 1},
    {"client", "consul_retry vault_retry nomad_retry", 1},
    {"client", "template", 9},
    {"server", "preemption_config", 1},
};

}  // namespace

Leftovers::Leftovers(const Key& block) {
  const std::string_view path = block.row->path;
  checked_ = std::ranges::none_of(kUnchecked, [&](std::string_view outer) {
    return path.starts_with(outer) && (path.size() == outer.size() || path[outer.size()] == '.');
  });
  for (const Allowance& allowance : kAllowances) {
    if (allowance.block != path) continue;
    for (const std::string_view word : split(allowance.words, " ")) allowed_[std::string(word)] = allowance.times;
  }
}

bool Leftovers::excuse(const std::string& word) {
  if (!checked_) return true;
  size_t& left = allowed_[ascii_lower(word)];
  if (left == 0) return false;
  --left;
  return true;
}

}  // namespace inlay::nomad_agent
