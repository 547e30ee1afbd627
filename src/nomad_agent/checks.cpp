#include <algorithm>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/go/duration.h"
#include "layers/explain.h"
#include "nomad_agent/nomad_agent.h"
#include "value/value.h"

namespace inlay::nomad_agent {
namespace {

// What an agent demands of single values, beyond their types.

struct Rule {
  enum class Scope { kEveryAgent, kServers };
  enum class Zero { kUnset, kCounts };

  /// These are paths of the schema's rows, joined by spaces.
  std::string_view paths;
  /// `holds` is called for a value, or for each item of a list.
  bool (*holds)(const Value&);
  Literal hint;
  Scope scope = Scope::kEveryAgent;
  /// `zero` says whether the agent takes an empty or zero value for none.
  Zero zero = Zero::kUnset;
};

using enum Rule::Scope;
using enum Rule::Zero;

/// `words` are joined by spaces.
bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, " "), word) > 0;
}

/// Says whether a node pool or a cluster may have this name.
bool is_name(std::string_view name) { return !name.empty() && name.size() <= 128 && is_alphanumeric_or(name, "-_"); }

using Weight = Finding::Weight;

Value real_value(const Node& block, std::string_view path) {
  const Node* attribute = block.descend(path);
  return attribute == nullptr ? Value() : value_of(*attribute, View::kNomad);
}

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

std::vector<const Rule*> rules_for(std::string_view row) {
  std::vector<const Rule*> found;
  for (const Rule& rule : kRules) {
    if (rule.paths.find(row) != std::string_view::npos && is_one_of(row, rule.paths)) found.push_back(&rule);
  }
  return found;
}

bool is_set(const Node& block, std::string_view path) { return !is_zero(Shape::kString, real_value(block, path)); }

const std::vector<std::unique_ptr<Node>>& instances(const Node& root, std::string_view path) {
  static const std::vector<std::unique_ptr<Node>> kNone;
  const Node* blocks = root.descend(path);
  return blocks == nullptr ? kNone : blocks->children();
}

class Checker {
 public:
  explicit Checker(Layers& layers) : layers_(layers), root_(*layers.root) {}

  void run() {
    layers_.root->walk([&](const Node& node) {
      if (node.steps().empty() || node.steps().back().origin.layer == LayerKind::kDefault) return;
      if (node.key().shape() == Shape::kLateDuration) check_late_duration(node);
      apply_rules(node);
    });
    check_order("client.min_dynamic_port", "client.max_dynamic_port");
    check_order("telemetry.in_memory_collection_interval", "telemetry.in_memory_retention_period");
    if (may_be_server()) check_server();
    check_meta_keys();
    check_blocks();
    for (const auto& keyring : instances(root_, "keyring")) check_keyring(*keyring);
  }

 private:
  void refuse(const Node& attribute, const Step& step, Literal hint) {
    layers_.report(Weight::kError, attribute.path(),
                   {.summary = "an agent does not start with this value",
                    .where = step.origin.where,
                    .detail = fmt::format("{} = {}", attribute.path(), safe_line(step.value)),
                    .hint = hint});
  }

  void refuse(const Node& block, const Origin& origin, Literal summary, Literal hint, Weight weight = Weight::kError) {
    layers_.report(weight, block.path(),
                   {.summary = summary, .where = origin.where, .detail = block.path(), .hint = hint});
  }

  /// With neither role enabled, a flag may yet make it one.
  bool may_be_server() const { return is_set(root_, "server.enabled") || !is_set(root_, "client.enabled"); }

  /// The step that gives an attribute its value, or null if it is not set or zero.
  const Step* winner(std::string_view path) const {
    return is_set(root_, path) ? steps_used(*root_.descend(path), View::kNomad).back() : nullptr;
  }

  void refuse_if_set(std::string_view path, Literal hint) {
    if (const Step* step = winner(path)) refuse(*root_.descend(path), *step, hint);
  }

  void check_server() {
    check_order("server.job_default_priority", "server.job_max_priority", Value::integer(50), Value::integer(100));
    check_order("server.client_introduction.default_identity_ttl", "server.client_introduction.max_identity_ttl",
                Value::text("5m0s"), Value::text("30m0s"));
    if (is_set(root_, "server.server_join.retry_join")) {
      refuse_if_set("server.server_join.start_join", "give either start_join or retry_join");
      for (const char* old : {"server.retry_join", "server.start_join", "server.retry_max", "server.retry_interval"}) {
        refuse_if_set(old, "server_join.retry_join is set, so all keys for joining belong in the server_join block");
      }
    }
    if (!is_set(root_, "tls.ca_file") || !is_set(root_, "tls.cert_file") || !is_set(root_, "tls.key_file")) {
      refuse_if_set("tls.rpc", "set ca_file, cert_file and key_file too");
    }
  }

  void apply_rules(const Node& attribute) {
    for (const Rule* rule : rules_for(attribute.key().row->path)) {
      if (rule->scope == Rule::Scope::kServers && !may_be_server()) continue;
      for (const Step* step : steps_used(attribute, View::kNomad)) {
        if (rule->zero == Rule::Zero::kUnset && is_zero(attribute.key().shape(), step->value)) continue;
        const std::span<const Value> items = step->value.is_seq() ? step->value.items() : std::span(&step->value, 1);
        if (!std::ranges::all_of(items, rule->holds)) refuse(attribute, *step, rule->hint);
      }
    }
  }

  void check_late_duration(const Node& attribute) {
    for (const StepEffect& effect : effects_of(attribute, View::kNomad)) {
      try {
        parse_setting(Shape::kDuration, effect.step->value.as_text());
      } catch (const Error& error) {
        const bool used = effect.status == StepEffect::Status::kUsed;
        Diagnostic fault = error.first();
        fault.where = effect.step->origin.where;
        fault.detail = fmt::format("{} = {}", attribute.path(), safe_line(effect.step->value));
        fault.notes = {used ? "Nomad reads the file without complaint, and stops on this when the agent starts"
                            : "it does no harm while " + effect.by->origin.describe() + " replaces it"};
        layers_.report(used ? Weight::kError : Weight::kWarning, attribute.path(), std::move(fault));
      }
    }
  }

  /// The fallbacks are what the agent takes for keys that have no default.
  void check_order(std::string_view lower, std::string_view upper, const Value& low_fallback = {},
                   const Value& high_fallback = {}) {
    const auto amount = [](const Step& step) {
      return step.value.is_text() ? formats::parse_duration(step.value.as_text())->count() : step.value.as_integer();
    };
    const Step low = winner(lower) != nullptr ? *winner(lower) : Step{.value = low_fallback};
    const Step high = winner(upper) != nullptr ? *winner(upper) : Step{.value = high_fallback};
    if (amount(low) <= amount(high)) return;
    const bool blames_low = low.origin.turn >= high.origin.turn;
    layers_.report(
        Weight::kError, std::string(blames_low ? lower : upper),
        {.summary = "an agent does not start with this value",
         .where = (blames_low ? low : high).origin.where,
         .detail = fmt::format("{} ({}) is above {} ({})", lower, safe_line(low.value), upper, safe_line(high.value)),
         .hint = "change it, or the value that it conflicts with"});
  }

  void check_meta_keys() {
    const Node* meta = root_.descend("client.meta");
    if (meta == nullptr || !is_set(root_, "client.enabled")) return;
    for (const Step& step : meta->steps()) {
      const std::vector<std::string_view> parts = split(step.value.entries().front().key, ".");
      if (std::ranges::any_of(parts, &std::string_view::empty))
        refuse(*meta, step, "a dot in a key stands between two words");
    }
  }

  void check_blocks() {
    for (const auto& volume : instances(root_, "client.host_volume")) {
      if (is_set(*volume, "path") || volume->openings().empty()) continue;
      refuse(*volume, volume->openings().back(), "a host volume has no path", "give each of its blocks a path");
    }
    for (const std::string_view service : {"vault", "consul"}) {
      for (const auto& cluster : instances(root_, service)) {
        if (is_name(cluster->name()) || cluster->openings().empty()) continue;
        refuse(*cluster, cluster->openings().front(), "no job can name this cluster",
               "use up to 128 letters, digits, - and _", Weight::kWarning);
      }
    }
  }

  void check_keyring(const Node& keyring) {
    if (keyring.openings().empty()) return;
    const Origin& first = keyring.openings().front();
    if (!is_one_of(split(keyring.name(), ".").front(), "aead awskms azurekeyvault gcpckms transit")) {
      refuse(keyring, first, "unknown keyring provider", "use aead, awskms, azurekeyvault, gcpckms or transit");
    }
    const Origin* earliest = nullptr;
    for (const auto& setting : keyring.children()) {
      if (setting->key().name != "*" || setting->steps().empty()) continue;
      const Origin& origin = setting->steps().front().origin;
      if (earliest == nullptr || origin.turn < earliest->turn) earliest = &origin;
    }
    if (earliest == nullptr || &layers_.file_of(earliest->turn) == &layers_.file_of(first.turn)) return;
    refuse(keyring, first, "Nomad crashes when a later file adds the first provider keys to a keyring block",
           "move one of the provider's keys into this block");
  }

  Layers& layers_;
  const Node& root_;
};

void report_difference(Layers& layers, const Explanation& explanation) {
  const StepEffect cause = explanation.cause();
  const Origin& lost = cause.step->origin;
  Diagnostic diagnostic = {
      .summary = "Nomad will not use the intended value",
      .where = lost.where || cause.by == nullptr ? lost.where : cause.by->origin.where,
      .detail = fmt::format("{} should be {} ({}), but will be {}", explanation.key, safe_line(explanation.intended),
                            lost.describe(), safe_line(explanation.value)),
      .hint = cause.fault->remedy,
      .notes = {std::string(cause.fault->why.view())}};
  if (cause.by != nullptr && lost.where) {
    const Origin block = {.layer = LayerKind::kFile, .where = cause.by->origin.where};
    diagnostic.notes.push_back("the block that does it is at " + (block.where ? block : cause.by->origin).describe());
  } else if (const std::string origins = explanation.origins(); cause.by == nullptr && !origins.empty()) {
    diagnostic.notes.push_back("the value that stays is from: " + origins);
  }
  layers.report(Weight::kError, explanation.key, std::move(diagnostic));
}

}  // namespace

void check_differences(Layers& layers) {
  layers.root->walk([&](const Node& node) {
    if (node.kind() == Node::Kind::kBlock && node.key().merge() == Merge::kBlockAppends && node.openings().size() > 1) {
      layers.report(Weight::kError, node.path(),
                    {.summary = "Nomad keeps both blocks of this label, and does not merge them",
                     .where = node.openings().back().where,
                     .detail = fmt::format("{} is also at {}", node.path(), node.openings().front().describe()),
                     .hint = "join them into one block"});
    }
    if (node.steps().empty() || node.steps().back().origin.turn == 0) return;
    for (const Explanation& explanation : explanations(node, View::kNomad)) {
      if (explanation.differs()) report_difference(layers, explanation);
    }
  });
}

void check_values(Layers& layers) { Checker(layers).run(); }

std::vector<std::string> needed_flags(const Layers& layers) {
  const auto has = [&](std::string_view path) { return is_set(*layers.root, path); };
  std::vector<std::string> needs;
  if (!has("server.enabled") && !has("client.enabled")) {
    needs.emplace_back("no file enables server or client, so the agent needs -server or -client");
  }
  const bool client_has_folders =
      has("client.state_dir") && has("client.alloc_dir") && has("client.alloc_mounts_dir") && has("plugin_dir");
  if (!has("data_dir") && (has("server.enabled") || !client_has_folders)) {
    needs.emplace_back("no file sets data_dir, so the agent needs -data-dir");
  }
  return needs;
}

}  // namespace inlay::nomad_agent
