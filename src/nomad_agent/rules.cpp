#include "nomad_agent/rules.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/duration.h"

namespace inlay::nomad_agent {
namespace {

using enum Rule::Scope;
using enum Rule::Zero;

bool is_port_range(std::string_view range) {
  const std::vector<std::string_view> ends = split(trim(range), "-");
  uint64_t least = 1;
  for (const std::string_view end : ends) {
    const uint64_t port = number_from<uint64_t>(end).value_or(0);
    if (port < least || port > 65536) return false;
    least = port;
  }
  return ends.size() <= 2;
}

/// `100GB`, `1.5 GiB`, `1M`.
bool is_size(const Value& value) {
  const std::string_view text = value.as_text();
  const std::string_view unit = trim_start(text, "0123456789.,");
  const std::string lower = ascii_lower(trim(unit));
  const std::string_view scale = std::string_view(lower).substr(0, lower.size() - (lower.ends_with('b') ? 1 : 0));
  return unit.size() < text.size() && (scale.empty() || is_one_of(scale, "k m g t p e ki mi gi ti pi ei"));
}

bool is_gossip_key(const Value& value) {
  const size_t size = crypto::from_base64(value.as_text()).value_or("").size();
  return size == 16 || size == 24 || size == 32;
}

template <int64_t kLeast, int64_t kMost>
bool is_between(const Value& value) {
  return value.as_integer() >= kLeast && value.as_integer() <= kMost;
}

bool is_not_negative(const Value& value) {
  return value.is_text() ? !value.as_text().starts_with('-') : value.as_integer() >= 0;
}

/// `d:r:/path`: a folder or a file, rights, and the path.
bool is_isolation_path(const Value& value) {
  const std::vector<std::string_view> parts = split(value.as_text(), ":");
  return parts.size() >= 3 && is_one_of(parts[0], "d f") && !parts[1].empty() && trim(parts[1], "rwcx").empty() &&
         !parts[2].empty();
}

/// Text that is no duration has a finding of its own.
template <int64_t kNanoseconds>
bool lasts_at_least(const Value& value) {
  const auto duration = formats::parse_duration(value.as_text());
  return !duration || duration->count() >= kNanoseconds;
}

bool is_cipher_list(const Value& value) {
  return std::ranges::all_of(split(value.as_text(), ","), [](auto name) { return trim(name).starts_with("TLS_"); });
}

constexpr Rule kRules[] = {
    {"data_dir plugin_dir client.state_dir client.alloc_dir client.alloc_mounts_dir client.host_volumes_dir "
     "client.host_volume_plugin_dir",
     [](const Value& v) { return v.as_text().starts_with('/'); }, "give an absolute path"},
    {"region datacenter", [](const Value& v) { return v.as_text().find('\0') == std::string::npos; }, "remove the NUL"},
    {"datacenter", [](const Value& v) { return v.as_text().find('*') == std::string::npos; }, "remove the *"},
    {"log_level", [](const Value& v) { return is_one_of(ascii_lower(v.as_text()), "trace debug info warn error off"); },
     "use TRACE, DEBUG, INFO, WARN, ERROR or OFF"},
    {"eventlog.level", [](const Value& v) { return is_one_of(ascii_lower(v.as_text()), "info warn error"); },
     "use INFO, WARN or ERROR"},
    {"ports.http ports.rpc ports.serf", is_between<0, 65535>, "give a port number"},
    {"client.min_dynamic_port client.max_dynamic_port", is_between<0, 65536>, "give a port number"},
    {"client.node_pool", [](const Value& v) { return is_name(v.as_text()) && v.as_text() != "all"; },
     "use up to 128 letters, digits, - and _; the pool \"all\" is Nomad's own"},
    {"client.preferred_address_family", [](const Value& v) { return is_one_of(v.as_text(), "ipv4 ipv6"); },
     "use ipv4 or ipv6"},
    {"client.reserved.reserved_ports client.host_network.*.reserved_ports",
     [](const Value& v) { return std::ranges::all_of(split(v.as_text(), ","), is_port_range); },
     "write ports and ranges like \"22,8500-8600\""},
    {"client.artifact.http_read_timeout client.artifact.gcs_timeout client.artifact.git_timeout "
     "client.artifact.hg_timeout client.artifact.s3_timeout client.artifact.decompression_file_count_limit "
     "telemetry.in_memory_collection_interval telemetry.in_memory_retention_period",
     is_not_negative, "it cannot be negative"},
    {"client.artifact.http_max_size client.artifact.decompression_size_limit server.job_max_source_size", is_size,
     "write a size like \"100MB\" or \"1GiB\""},
    {"client.artifact.filesystem_isolation_extra_paths", is_isolation_path,
     "write each like \"d:r:/path\" or \"f:rw:/path\""},
    {"server.encrypt", is_gossip_key, "make a key with: nomad operator gossip keyring generate"},
    {"server.raft_multiplier", is_between<1, 10>, "give a number from 1 to 10"},
    {"server.oidc_issuer", [](const Value& v) { return !v.as_text().starts_with(':'); }, "give a URL"},
    {"server.client_introduction.enforcement",
     [](const Value& v) { return is_one_of(v.as_text(), "none warn strict"); }, "use none, warn or strict"},
    {"server.default_scheduler_config.scheduler_algorithm",
     [](const Value& v) { return is_one_of(v.as_text(), "binpack spread"); }, "use binpack or spread"},
    {"telemetry.prefix_filter",
     [](const Value& v) { return v.as_text().empty() || v.as_text()[0] == '+' || v.as_text()[0] == '-'; },
     "start each prefix with + or -"},
    {"limits.http_max_conns_per_client limits.https_handshake_timeout", is_not_negative, "it cannot be negative"},
    {"tls.tls_min_version", [](const Value& v) { return is_one_of(v.as_text(), "tls10 tls11 tls12 tls13"); },
     "use tls12 or tls13"},
    {"tls.tls_cipher_suites", is_cipher_list,
     "join Go's names with commas, like TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"},

    {"server.job_max_count server.event_buffer_size server.num_schedulers limits.rpc_handshake_timeout",
     is_not_negative, "it cannot be negative", kServers},
    {"server.job_tracked_versions server.raft_trailing_logs server.raft_snapshot_threshold", is_between<1, INT64_MAX>,
     "give a number above 0", kServers, kCounts},
    {"server.job_gc_interval server.start_timeout", lasts_at_least<1>, "give a duration above 0", kServers},
    {"server.raft_snapshot_interval", lasts_at_least<5'000'000>, "give 5ms or more", kServers},
    {"server.raft_protocol", is_between<3, 3>, "use 3, or remove the key", kServers},
    {"server.job_max_priority", is_between<100, 32766>, "give a number from 100 to 32766", kServers},
    {"server.job_default_priority", is_between<50, INT64_MAX>, "give a number from 50 to job_max_priority", kServers},
    {"server.enabled_schedulers",
     [](const Value& v) { return is_one_of(v.as_text(), "service batch system sysbatch _core"); },
     "use service, batch, system and sysbatch", kServers},
    {"limits.rpc_max_conns_per_client", is_between<26, INT64_MAX>, "give a number above 25, or 0 for no limit",
     kServers},
};

}  // namespace

std::vector<const Rule*> rules_for(std::string_view row) {
  std::vector<const Rule*> found;
  for (const Rule& rule : kRules) {
    if (rule.paths.find(row) != std::string_view::npos && is_one_of(row, rule.paths)) found.push_back(&rule);
  }
  return found;
}

bool is_one_of(std::string_view word, std::string_view words) {
  const std::vector<std::string_view> all = split(words, " ");
  return std::ranges::find(all, word) != all.end();
}

bool is_name(std::string_view name) {
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; };
  return !name.empty() && name.size() <= 128 && std::ranges::all_of(name, fits);
}

}  // namespace inlay::nomad_agent
