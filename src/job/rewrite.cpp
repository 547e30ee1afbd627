#include "job/rewrite.h"

#include <algorithm>

#include "base/strings.h"
#include "job/driver_config.h"
#include "job/environment.h"
#include "job/leftovers.h"
#include "sources/nomad_client.h"

namespace inlay::job {
namespace {

bool is_all_plain(const Block& block) {
  return std::ranges::all_of(block.attributes, is_plain, &Attribute::value) &&
         std::ranges::all_of(block.blocks, is_all_plain);
}

bool is_once(const Block& block) { return block.type == "template" && block.text("once") == "true"; }
bool is_ongoing(const Block& block) { return block.type == "template" && !is_once(block); }

bool is_in_secrets_folder(std::string_view destination) {
  if (destination.starts_with("./")) destination.remove_prefix(2);
  return trim_start(destination, "/").starts_with("secrets/") || destination.starts_with("${NOMAD_SECRETS_DIR}");
}

Attribute setting(std::string_view name, std::string_view text) { return {name, Value::text(text)}; }
Attribute flag(std::string_view name, bool on) { return {name, Value::boolean(on)}; }

class TaskRewriter {
 public:
  TaskRewriter(const Task& task, const Cutter& cutter, size_t& item_count, Rewritten& result, Findings& findings)
      : task_(task), cutter_(cutter), items_(task.variable_path(), item_count), result_(result), findings_(findings) {}

  void run() {
    moved_ = move_environment(task_.block, cutter_, findings_);
    check_uses_of_moved(task_.block, moved_, findings_);
    const MovedVariables for_config = move_config_secrets(task_.block, cutter_, findings_);
    for (Block& block : task_.block.blocks) {
      if (block.type == "template") rewrite_template(block);
    }
    moved_.insert(for_config.begin(), for_config.end());
    attempt([&] { add_environment_templates(); });
    attempt([&] { grant_access(); });
    attempt([&] { store_items(); });
  }

 private:
  void attempt(FunctionRef<void()> step) { findings_.attempt(task_.block.where(), step); }

  void rewrite_template(Block& block) {
    if (!moved_.empty() && !block.text("source").empty()) {
      findings_.refuse({.summary = "this template may read a secret environment variable, and would find it empty",
                        .where = block.where(),
                        .detail = fmt::format("inlay cannot look into a template's source, and {} is no longer in env",
                                              moved_.begin()->first),
                        .hint =
                            "write data = file(...) in place of source, or set the secret from a template of your own "
                            "with env = true"});
    }
    const auto data = std::ranges::find(block.attributes, "data", &Attribute::name);
    if (data == block.attributes.end() || (!is_scalar(data->value) && !data->value.is_unknown())) return;
    if (moved_.empty() && is_plain(data->value)) return;
    if (!findings_.attempt(data->where(), [&] { data->value = spliced(block, *data); })) data->value = {};
  }

  Value spliced(const Block& block, const Attribute& data) {
    const bool sets_environment = block.text("env") == "true";
    const UserTemplate source{
        .data = cutter_.cut(data.value),
        .delimiters = go::Delimiters{block.text("left_delimiter", "{{"), block.text("right_delimiter", "}}")},
        .output = sets_environment ? UserTemplate::Output::kEnvironment : UserTemplate::Output::kFile,
        .where = data.where()};
    TemplateWriter writer(items_, source.delimiters);
    splice(source, moved_, writer, findings_);
    note_watched(writer, is_once(block) ? "once" : block.text("change_mode", "restart"));
    if (writer.writes_secrets() && !is_in_secrets_folder(block.text("destination"))) {
      findings_.warn({.summary = "a token with read-fs can read the secret in this template's file",
                      .where = block.where(),
                      .hint = "give it a destination in secrets/, which no token can read"});
    }
    return writer.finish();
  }

  void note_watched(const TemplateWriter& writer, const std::string& change_mode) {
    for (const auto& hole : writer.watched()) {
      result_.change_modes[hole->reference].insert(change_mode);
      const std::string& source = hole->reference.source;
      if (source.starts_with("vault")) vault_clusters_.emplace(hole->reference.cluster, hole->where);
      if (source.starts_with("consul")) consul_clusters_.emplace(hole->reference.cluster, hole->where);
    }
  }

  /// Nomad runs the templates that have `once` apart from the others, and each set replaces the variables of the other.
  /// So ours joins each set that the task has, ahead of the user's own, which go on winning over `env`.
  void add_environment_templates() {
    if (moved_.empty()) return;
    TemplateWriter writer(items_, {});
    for (const auto& [name, pieces] : moved_) {
      writer.write(name + "={{ ");
      writer.write_joined(pieces);
      writer.write(" | toJSON }}\n");
    }
    const bool watches = !writer.watched().empty();
    note_watched(writer, "restart");
    const Value data = writer.finish();

    std::vector<Block>& blocks = task_.block.blocks;
    const auto once = std::ranges::find_if(blocks, is_once);
    const bool has_once = once != blocks.end();
    if (has_once && watches) {
      throw Error({.summary = "a template with once would clear the environment variables that the cluster keeps fresh",
                   .where = once->where(),
                   .hint = R"(write change_mode = "noop" in place of once = true)"});
    }
    const auto add = [&](std::string_view destination) -> Block& {
      check_destination_is_free(destination);
      return *blocks.insert(std::ranges::find(blocks, "template", &Block::type),
                            {.type = "template",
                             .attributes = {setting("destination", destination),
                                            flag("env", true),
                                            setting("change_mode", watches ? "restart" : "noop"),
                                            {"data", data}}});
    };
    if (!has_once || std::ranges::any_of(blocks, is_ongoing)) add(kEnvironmentFile);
    if (has_once) {
      std::vector<Attribute>& attributes = add(kOnceEnvironmentFile).attributes;
      attributes.insert(attributes.end() - 1, flag("once", true));
    }
  }

  void check_destination_is_free(std::string_view destination) const {
    for (const Block& block : task_.block.blocks) {
      if (block.type != "template" || block.text("destination") != destination) continue;
      throw Error({.summary = "inlay needs this template's destination for the task's secrets",
                   .where = block.where(),
                   .hint = "give this template another destination"});
    }
  }

  void grant_access() {
    const Inherited present = task_.inherited.within(task_.block);
    std::optional<Block> vault = missing_block("vault", present.vault, vault_clusters_);
    // Without this block, templates get no Consul token of the workload's own.
    std::optional<Block> consul = missing_block("consul", present.consul, consul_clusters_);
    if (vault) {
      vault->attributes.insert(vault->attributes.end(), {flag("env", false), flag("disable_file", true)});
      task_.block.blocks.push_back(std::move(*vault));
    }
    if (consul) task_.block.blocks.push_back(std::move(*consul));
  }

  /// The `vault` or `consul` block that the task needs, unless it has one. Its templates can reach just one cluster.
  static std::optional<Block> missing_block(std::string_view type, const Block* own,
                                            const std::map<std::string, Range>& clusters) {
    if (clusters.empty()) return std::nullopt;
    const std::string chosen = own != nullptr ? own->text("cluster", kDefaultCluster) : clusters.begin()->first;
    for (const auto& [cluster, where] : clusters) {
      if (cluster == chosen) continue;
      throw Error({.summary = type == "vault" ? Literal("a task can read from one Vault cluster only")
                                              : Literal("a task can read from one Consul cluster only"),
                   .where = where,
                   .detail = fmt::format(R"(this call needs "{}", and the task already uses "{}")", cluster, chosen),
                   .hint = "read one of them in another task, or at submission: -secrets variables, no watch"});
    }
    if (own != nullptr) return std::nullopt;
    Block block{.type = type};
    if (chosen != kDefaultCluster) block.attributes.push_back(setting("cluster", chosen));
    return block;
  }

  void store_items() {
    Items items = items_.items();
    if (items.empty()) return;
    check_path();
    if (size_of(items) > kVariableBytes) {
      throw Error({.summary = "this task's secrets are more than the 64 KiB that a Nomad Variable holds",
                   .hint = "let the cluster read the large ones from Vault: -secrets cluster, or { watch = true }"});
    }
    warn_of_loops_over_items();
    result_.variables[items_.path()].merge(items);
  }

  void check_path() const {
    const std::string& path = items_.path();
    const bool has_slash = (task_.group.name() + task_.block.name()).find('/') != std::string::npos;
    if (!has_slash && sources::is_variable_path(path)) return;
    throw Error({.summary = "this task can have no Nomad Variable of its own for its secrets",
                 .detail = fmt::format("the path \"{}\" may have up to {} letters, digits, -, _ and ~",
                                       result_.concealer.conceal(path), sources::kLongestVariablePath),
                 .hint = "rename the job, group or task, or let the cluster read the secrets: -secrets cluster"});
  }

  void warn_of_loops_over_items() const {
    for (const Block& block : task_.block.blocks) {
      const hcl::Attribute* data = block.source != nullptr ? block.source->body.attribute("data") : nullptr;
      if (data == nullptr) continue;
      const std::string_view written = data->value->where.text();
      if (written.find(items_.path()) == std::string::npos || written.find("range") == std::string::npos) continue;
      findings_.warn(
          {.summary = "if this template loops over the task's Nomad Variable, it will meet inlay's items too",
           .where = block.where(),
           .hint = "keep your own items in the group's variable, or skip those that start with inlay1_"});
    }
  }

  const Task& task_;
  const Cutter& cutter_;
  TaskItems items_;
  Rewritten& result_;
  Findings& findings_;
  MovedVariables moved_;
  std::map<std::string, Range> vault_clusters_;
  std::map<std::string, Range> consul_clusters_;
};

}  // namespace

Rewritten rewrite(StaticJob job, Delivery delivery, std::span<const resolve::Use> used) {
  Rewritten result{.concealer = Concealer(delivery)};
  result.concealer.learn(job.root);
  const Cutter cutter(delivery, used);
  Findings findings;
  size_t item_count = 0;
  for (const Task& task : tasks_of(job.root)) {
    if (!is_all_plain(task.block)) TaskRewriter(task, cutter, item_count, result, findings).run();
  }
  if (const Block* regions = job.root.find("multiregion"); regions != nullptr && !result.variables.empty()) {
    findings.refuse({.summary = "Nomad Variables do not reach the other regions of a multiregion job",
                     .where = regions->where(),
                     .hint = "let each cluster read the secrets: -secrets cluster"});
  }
  check_leftovers(job, cutter, findings);
  if (result.concealer.job_holds_secrets()) {
    result.concealer.learn(job.root);
    findings.warn({.summary = "with -secrets inline, the job itself holds its secrets",
                   .detail = "anyone with read-job in its namespace can read them, in this version and in its history",
                   .hint = "leave -secrets out to keep them in a Nomad Variable that only the task reads"});
  }
  result.warnings = findings.take_warnings();
  result.job = std::move(job.root);
  return result;
}

}  // namespace inlay::job
