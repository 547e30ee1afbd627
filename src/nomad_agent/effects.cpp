#include <algorithm>
#include <set>

#include "base/strings.h"
#include "layers/merge.h"
#include "nomad_agent/nomad_agent.h"

namespace inlay::nomad_agent {
namespace {

constexpr Literal kBypassFolder = "set the key in the later folder too, or give its files with one -config each";
constexpr Fault kVaultDefaults = {"Nomad merges a folder's files first, which fills the defaults into its vault blocks",
                                  kBypassFolder};
constexpr Fault kConsulDefaults = {
    "Nomad merges a folder's files first, which fills in the defaults when two of them have consul blocks",
    kBypassFolder};
constexpr Fault kTokenVariable = {"Nomad fills CONSUL_HTTP_TOKEN_<name> into each block that has no token of its own",
                                  "unset the variable, or put the token in the last block of this cluster"};
constexpr Fault kClearedByBlock = {"a block that leaves this key out makes Nomad clear it",
                                   "repeat the key in that block"};
constexpr Fault kLoneWaitBounds = {"Nomad drops a template block that holds only wait_bounds",
                                   "add another key to that template block, such as max_stale"};

struct AgentVariable {
  const char* name;
  std::string_view key;
};

constexpr AgentVariable kConsulVariables[] = {
    {"CONSUL_HTTP_ADDR", "address"},          {"CONSUL_HTTP_TOKEN", "token"}, {"CONSUL_HTTP_SSL", "ssl"},
    {"CONSUL_HTTP_SSL_VERIFY", "verify_ssl"}, {"CONSUL_CACERT", "ca_file"},   {"CONSUL_NAMESPACE", "namespace"},
};

void add_variable(Node& block, const AgentVariable& variable) {
  const std::optional<std::string> text = environment(variable.name);
  if (!text) return;
  Node& attribute = block.child(variable.key);
  try {
    attribute.add({.origin = Origin{.layer = LayerKind::kEnvironment, .name = variable.name},
                   .value = parse_setting(attribute.key().shape(), *text)});
  } catch (const Error&) {
    return;  // Nomad passes over a value that is no bool.
  }
}

void force(Node& attribute, Origin origin, const Value& value, const Fault& fault) {
  attribute.add({.origin = std::move(origin), .value = value, .role = Step::Role::kForces, .fault = &fault});
}

bool has_step_in(const Node& attribute, size_t turn) {
  return std::ranges::binary_search(attribute.steps(), turn, {}, [](const Step& step) { return step.origin.turn; });
}

/// Lays a cluster's defaults over the earlier paths, just before the path that holds `opening` and starts at `turn`.
void restore_defaults(Node& cluster, const Origin& opening, size_t turn, const Fault& fault) {
  for (const auto& attribute : cluster.children()) {
    const std::vector<Step>& steps = attribute->steps();
    const auto from_file = std::ranges::find_if(steps, [](const Step& step) { return step.origin.turn > 0; });
    if (attribute->name() == "name" || from_file == steps.begin() || from_file == steps.end()) continue;
    if (from_file->origin.turn >= turn) continue;
    force(*attribute, {.layer = LayerKind::kFile, .where = opening.where, .turn = turn}, (from_file - 1)->value, fault);
  }
}

/// This affects only a path with two files or more, of which at least `files_needed` have a block of this kind.
void merge_folders_first(const Layers& layers, Node& clusters, size_t files_needed, const Fault& fault) {
  std::map<size_t, std::set<size_t>> files_with_blocks;
  for (const auto& cluster : clusters.children()) {
    for (const Origin& opening : cluster->openings()) {
      const LoadedFile& file = layers.file_of(opening.turn);
      files_with_blocks[file.path].insert(file.turn);
    }
  }
  for (const auto& cluster : clusters.children()) {
    std::set<size_t> done;
    for (const Origin& opening : cluster->openings()) {
      const size_t path = layers.file_of(opening.turn).path;
      const auto folder = std::ranges::equal_range(layers.files, path, {}, &LoadedFile::path);
      if (folder.size() < 2 || files_with_blocks[path].size() < files_needed || !done.insert(path).second) continue;
      restore_defaults(*cluster, opening, folder.front().turn, fault);
    }
  }
}

void add_cluster_token(Node& cluster) {
  const std::string name = "CONSUL_HTTP_TOKEN_" + cluster.name();
  const std::optional<std::string> text = environment(name.c_str());
  if (!text || cluster.openings().empty()) return;
  Node& token = cluster.child("token");
  add_variable(cluster, {name.c_str(), "token"});
  for (const Origin& opening : cluster.openings()) {
    if (has_step_in(token, opening.turn)) continue;
    force(token, {.layer = LayerKind::kEnvironment, .where = opening.where, .name = name, .turn = opening.turn},
          Value::text(*text), kTokenVariable);
  }
}

Value cleared(const Node& attribute) {
  if (attribute.name() == "scheduler_algorithm") return Value::text("binpack");
  if (attribute.key().shape() == Shape::kBool) return Value::boolean(false);
  return attribute.key().shape() == Shape::kInteger ? Value::integer(0) : Value();
}

void clear_where_left_out(Node& attribute) {
  const Node* block = attribute.parent();
  while (block->parent()->key().merge() == Merge::kBlockResets) block = block->parent();
  for (const Origin& opening : block->openings()) {
    const bool set_before = !attribute.steps().empty() && attribute.steps().front().origin.turn < opening.turn;
    if (set_before && !has_step_in(attribute, opening.turn))
      force(attribute, opening, cleared(attribute), kClearedByBlock);
  }
}

void drop_lone_wait_bounds(Node& templates) {
  Node* bounds = templates.find("wait_bounds");
  if (bounds == nullptr) return;
  std::set<size_t> turns_with_more;
  templates.walk([&](const Node& node) {
    for (const Step& step : node.steps()) {
      const bool is_blank = step.value.is_bool() && !step.value.as_bool();
      if (node.parent() != bounds && !is_blank) turns_with_more.insert(step.origin.turn);
    }
  });
  for (const auto& bound : bounds->children()) {
    for (size_t i = 0; i < bound->steps().size(); ++i) {
      const Origin& origin = bound->steps()[i].origin;
      if (origin.layer == LayerKind::kFile && !turns_with_more.contains(origin.turn)) bound->drop(i, kLoneWaitBounds);
    }
  }
}

}  // namespace

void add_effects(Layers& layers) {
  Node& root = *layers.root;
  Node& consuls = root.child("consul");
  for (const auto& cluster : consuls.children()) {
    for (const AgentVariable& variable : kConsulVariables) add_variable(*cluster, variable);
  }
  merge_folders_first(layers, root.child("vault"), 1, kVaultDefaults);
  merge_folders_first(layers, consuls, 2, kConsulDefaults);

  // These are no part of the defaults that a folder brings back.
  for (const auto& cluster : consuls.children()) add_cluster_token(*cluster);
  add_variable(*root.descend("vault.default"), {"VAULT_NAMESPACE", "namespace"});
  add_variable(root.child("server"), {"NOMAD_LICENSE_PATH", "license_path"});

  root.walk([](Node& node) {
    const Merge merge = node.key().merge();
    // Of two blocks that Nomad keeps under one label, it uses the last.
    const bool resets = merge == Merge::kBlockResets || merge == Merge::kBlockAppends;
    if (resets && node.kind() == Node::Kind::kAttribute) clear_where_left_out(node);
  });
  drop_lone_wait_bounds(*root.descend("client.template"));
}

}  // namespace inlay::nomad_agent
