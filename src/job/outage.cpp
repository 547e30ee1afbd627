#include "job/outage.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "job/task_secrets.h"
#include "sources/sources.h"

namespace inlay::job {
namespace {

constexpr std::array kNomadFunctions = {"nomadService", "nomadServices",    "nomadVar",
                                        "nomadVarList", "nomadVarListSafe", "nomadVarExists"};
constexpr std::array kOtherWatchingFunctions = {"caLeaf",
                                                "caRoots",
                                                "connect",
                                                "datacenters",
                                                "exportedServices",
                                                "file",
                                                "importedServices",
                                                "key",
                                                "keyExists",
                                                "keyOrDefault",
                                                "ls",
                                                "node",
                                                "nodes",
                                                "partitions",
                                                "peerings",
                                                "pkiCert",
                                                "safeLs",
                                                "safeTree",
                                                "secret",
                                                "secrets",
                                                "service",
                                                "services",
                                                "tree"};
/// A `secret` block reads a line of at most 64 KiB for each item, and puts its own label in front.
constexpr size_t kRelayMargin = 64;

Watches watches_of(const gotpl::Lexeme& token) {
  // Nomad renders a template again when it replaces one of the task's tokens.
  if (token.kind == gotpl::Lexeme::Kind::kString) {
    const bool is_token = token.contents() == "VAULT_TOKEN" || token.contents().starts_with("NOMAD_TOKEN");
    return is_token ? Watches::kOthers : Watches::kNothing;
  }
  if (token.kind != gotpl::Lexeme::Kind::kWord) return Watches::kNothing;
  if (std::ranges::count(kNomadFunctions, token.text) > 0) return Watches::kNomad;
  return std::ranges::count(kOtherWatchingFunctions, token.text) > 0 ? Watches::kOthers : Watches::kNothing;
}

/// A `secret` block parses the whole variable as a dotenv file, and one item that is no line of that fails the task.
bool suits_secret_block(const VariableItems::value_type& item) {
  const auto in_value = [](unsigned char c) { return c >= ' ' && c != 0x7F && c != '"' && c != '\''; };
  return is_alphanumeric_or(item.first, "_.") && std::ranges::all_of(item.second, in_value);
}

/// `fits_beside` says whether `wanted` fits beside `stored`, whose values it may share.
bool fits_beside(const VariableItems& stored, VariableItems wanted) {
  std::erase_if(wanted, [&](const auto& item) {
    return std::ranges::count(stored, item.second, &VariableItems::value_type::second) > 0;
  });
  return size_of(stored) + size_of(wanted) + kRelayMargin <= kVariableBytes;
}

void choose_relay(Protection& protection, const TaskItems& items, const ClusterFacts& cluster) {
  const auto found = cluster.stored.find(items.path());
  const VariableItems stored = found != cluster.stored.end() ? found->second : VariableItems();
  const auto unsuited = std::ranges::find_if_not(stored, suits_secret_block);
  if (!cluster.release.has_secret_blocks) {
    protection.obstacle = "beside templates that watch Consul or Vault, only Nomad 1.11 and later can avoid that";
  } else if (!cluster.relaying.contains(items.path()) && !fits_beside(stored, items.items(ItemAccess::kBase64))) {
    protection.obstacle =
        "to avoid that, its secrets must fit into the variable in base64, beside those of earlier versions";
  } else if (unsuited == stored.end()) {
    protection.access = ItemAccess::kRelayed;
  } else {
    // The next versions then name no plain item, and the old ones can go.
    protection.access = ItemAccess::kBase64;
    protection.obstacle =
        written_at(unsuited->first)
            ? "an earlier version's secret has a quote or a line break. Once this version is stable, run "
              "'inlay job prune -old-versions' and then 'inlay job run' again"
            : "an item of yours in the variable has a quote, a line break, or a name with more than letters, "
              "digits, _ and dots. Move it to the group's variable";
  }
}

bool is_relay(const JobBlock& block) { return block.type == "secret" && block.name() == kRelayBlock; }

}  // namespace

TemplateRole role_of(const JobBlock& block, const TemplateWriter* writer) {
  TemplateRole role{.reads_items = writer != nullptr && writer->reads_items(),
                    .sets_variables = block.text("env") == "true",
                    .is_once = block.text("once") == "true",
                    .reacts = block.text("change_mode") != "noop"};
  const JobBlock* script = block.find("change_script");
  if (!block.text("source").empty() || (script != nullptr && script->text("run_on_first_render") == "true")) {
    role.watches = Watches::kOthers;
  }
  const std::string text = writer != nullptr ? writer->body() : block.text("data");
  for (const gotpl::Lexeme& token : gotpl::scan(text, delimiters_of(block)))
    role.watches = std::max(role.watches, watches_of(token));
  if (writer == nullptr) return role;
  for (const auto& placeholder : writer->watched()) {
    role.watches = std::max(
        role.watches, sources::kind_of(placeholder->reference).service->runs_jobs ? Watches::kNomad : Watches::kOthers);
  }
  return role;
}

void Protection::apply(JobBlock& block, const TemplateRole& role) const {
  if (role.is_once || role.watches != Watches::kNothing || !(covers_all || role.reads_items)) return;
  if (setting == Setting::kOnce) block.set("once", Value::boolean(true));
  if (setting == Setting::kNoop) block.set("change_mode", Value::text("noop"));
}

Protection protection_for(std::span<const TemplateRole> templates, const TaskItems& items,
                          const ClusterFacts& cluster) {
  std::vector<TemplateRole> watchers;
  std::ranges::copy_if(templates, std::back_inserter(watchers),
                       [](const TemplateRole& role) { return !role.is_once && role.watches != Watches::kNothing; });
  const bool sets_variables = std::ranges::any_of(templates, &TemplateRole::sets_variables);

  // A plain item could fail the `secret` block of a version that the job reverts to.
  Protection protection{.access = cluster.relaying.contains(items.path()) ? ItemAccess::kBase64 : ItemAccess::kPlain};
  protection.is_needed =
      std::ranges::any_of(templates, [](const TemplateRole& role) { return role.reads_items && !role.is_once; }) &&
      std::ranges::count(watchers, Watches::kNomad, &TemplateRole::watches) == 0;
  if (!protection.is_needed) return protection;

  // Nomad runs the templates that have `once` apart from the others, and each set replaces the variables of the other.
  const bool can_stand_apart =
      watchers.empty() || (!sets_variables && std::ranges::none_of(watchers, &TemplateRole::reads_items));
  if (cluster.release.has_once && can_stand_apart) {
    protection.setting = Protection::Setting::kOnce;
    protection.covers_all = sets_variables;
  } else if (!cluster.release.has_secret_blocks && std::ranges::none_of(watchers, &TemplateRole::reacts)) {
    protection.setting = Protection::Setting::kNoop;
    protection.covers_all = true;
  } else if (cluster.release.limits_retries) {
    choose_relay(protection, items, cluster);
  }
  return protection;
}

void add_relay(JobBlock& task, const TaskItems& items) {
  std::vector<Entry> variables;
  for (const auto& [item, variable] : items.relays()) {
    variables.push_back(
        {variable, Value::text(fmt::format("{}${{secret.{}.{}}}", kRelayedValuePrefix, kRelayBlock, item))});
  }
  add_variables(task, variables);
  task.blocks.push_back({.type = "secret",
                         .labels = {Value::text(kRelayBlock)},
                         .attributes = {{"provider", Value::text("nomad")}, {"path", Value::text(items.path())}}});
}

void hand_down_secret_blocks(JobBlock& group) {
  const auto relays = [](const JobBlock& task) { return std::ranges::any_of(task.blocks, is_relay); };
  if (std::ranges::none_of(group.blocks, relays)) return;
  const auto is_shared = [](const JobBlock& block) { return block.type == "secret"; };
  std::vector<JobBlock> shared;
  std::ranges::copy_if(group.blocks, std::back_inserter(shared), is_shared);
  std::erase_if(group.blocks, is_shared);
  for (JobBlock& task : group.blocks) {
    if (task.type == "task") task.blocks.insert(task.blocks.end(), shared.begin(), shared.end());
  }
}

}  // namespace inlay::job
