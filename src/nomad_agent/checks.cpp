#include <algorithm>

#include "base/strings.h"
#include "formats/duration.h"
#include "layers/explain.h"
#include "nomad_agent/nomad_agent.h"
#include "nomad_agent/rules.h"

namespace inlay::nomad_agent {
namespace {

using Weight = Finding::Weight;

Value real_value(const Node& block, std::string_view path) {
  const Node* attribute = block.descend(path);
  return attribute == nullptr ? Value() : value_of(*attribute, View::kNomad);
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
      if (node.steps().empty() || node.steps().back().origin.layer == Layer::kDefault) return;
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
    for (const Verdict& verdict : judge(attribute, View::kNomad)) {
      try {
        parse_setting(Shape::kDuration, verdict.step->value.as_text());
      } catch (const Error& error) {
        const bool used = verdict.fate == Verdict::Fate::kUsed;
        Diagnostic fault = error.first();
        fault.where = verdict.step->origin.where;
        fault.detail = fmt::format("{} = {}", attribute.path(), safe_line(verdict.step->value));
        fault.notes = {used ? "Nomad reads the file without complaint, and stops on this when the agent starts"
                            : "it does no harm while " + verdict.by->origin.describe() + " replaces it"};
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
  const Verdict cause = explanation.cause();
  const Origin& lost = cause.step->origin;
  Diagnostic diagnostic = {
      .summary = "Nomad will not use the intended value",
      .where = lost.where || cause.by == nullptr ? lost.where : cause.by->origin.where,
      .detail = fmt::format("{} should be {} ({}), but will be {}", explanation.key, safe_line(explanation.intended),
                            lost.describe(), safe_line(explanation.value)),
      .hint = cause.fault->remedy,
      .notes = {std::string(cause.fault->why.view())}};
  if (cause.by != nullptr && lost.where) {
    const Origin block = {.layer = Layer::kFile, .where = cause.by->origin.where};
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
