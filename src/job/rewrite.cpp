#include "job/rewrite.h"

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "job/item_loops.h"
#include "job/task_secrets.h"
#include "sources/nomad/nomad.h"

namespace inlay::job {
namespace {

bool is_once(const JobBlock& block) { return block.type == "template" && block.text("once") == "true"; }
bool is_ongoing(const JobBlock& block) { return block.type == "template" && !is_once(block); }

JobAttribute setting(std::string_view name, std::string_view text) { return {name, Value::text(text)}; }
JobAttribute flag(std::string_view name, bool on) { return {name, Value::boolean(on)}; }

Exposure::Handling exposure_handling(const Task& task, const RewriteOptions& options) {
  if (std::ranges::count(options.exposed_tasks, task.block.name()) > 0) return Exposure::Handling::kAccept;
  return options.delivery == Delivery::kInline ? Exposure::Handling::kWarn : Exposure::Handling::kRefuse;
}

std::map<std::string, std::string> assumed_for(const Task& task, const ClusterFacts& cluster) {
  const auto found = cluster.assumed.find(task.variable_path());
  return found != cluster.assumed.end() ? found->second : std::map<std::string, std::string>();
}

/// What the rewrites of a job's tasks share.
struct JobRewrite {
  const RewriteOptions& options;
  const Splitter& splitter;
  Rewritten& result;
  Findings& findings;
  const WrittenTexts& texts;
  size_t item_count = 0;
};

class TaskRewriter {
 public:
  TaskRewriter(const Task& task, JobRewrite& job)
      : task_(task),
        cluster_(job.options.cluster),
        splitter_(job.splitter),
        items_(task.variable_path(), job.item_count, assumed_for(task, cluster_)),
        result_(job.result),
        findings_(job.findings),
        exposure_(shown_name(), exposure_handling(task, job.options), job.findings),
        uses_of_all_items_(uses_of_all_items(task, job.texts)) {}

  void run() {
    moved_ = move_environment(task_.block, splitter_, findings_);
    check_uses_of_moved(task_, moved_, exposure_, findings_);
    const ConfigVariables for_config = move_config_secrets(task_.block, splitter_, exposure_, findings_);
    for (JobBlock& block : task_.block.blocks) {
      if (block.type == "template") splice_template(block);
    }
    moved_.insert(for_config.all.begin(), for_config.all.end());
    if (!for_config.of_registry.empty()) {
      remark(fmt::format("has the secrets of its registry's auth in its environment, as {}",
                         join(for_config.of_registry, ", ")));
    }
    attempt([&] { finish_templates(); });
    attempt([&] { grant_access(); });
    attempt([&] { check_poststop(); });
  }

 private:
  struct OwnTemplate {
    JobBlock* block;
    /// `writer` is unset if its data stays as it is.
    std::optional<TemplateWriter> writer;
  };

  void attempt(FunctionRef<void()> step) { findings_.attempt(task_.block.where(), step); }
  std::string shown_name() const { return result_.redactor.redact_if_held(task_.block.name()); }

  void remark(std::string_view predicate) {
    result_.remarks.push_back(fmt::format(R"(Task "{}" of group "{}" {}.)", shown_name(),
                                          result_.redactor.redact_if_held(task_.group.name()), predicate));
  }

  void splice_template(JobBlock& block) {
    OwnTemplate& own = own_templates_.emplace_back(OwnTemplate{&block});
    if (!moved_.empty() && !block.text("source").empty()) {
      findings_.refuse({.summary = "this template may read a secret environment variable, and would find it empty",
                        .where = block.where(),
                        .detail = fmt::format("inlay cannot look into a template's source, and {} is no longer in env",
                                              moved_.begin()->first),
                        .hint =
                            "write data = file(...) in place of source, or set the secret from a template of your own "
                            "with env = true"});
    }
    const auto data = std::ranges::find(block.attributes, "data", &JobAttribute::name);
    if (data == block.attributes.end() || (!is_scalar(data->value) && !data->value.is_unknown())) return;
    if (moved_.empty() && is_plain(data->value)) return;
    findings_.attempt(data->where(), [&] { own.writer.emplace(spliced(block, *data)); });
    data->value = {};
  }

  TemplateWriter spliced(const JobBlock& block, const JobAttribute& data) {
    const bool sets_environment = block.text("env") == "true";
    const gotpl::Delimiters delimiters = delimiters_of(block);
    const UserTemplate source{
        .data = splitter_.to_pieces(data.value, delimiters.left),
        .delimiters = delimiters,
        .output = sets_environment ? UserTemplate::Output::kEnvironment : UserTemplate::Output::kFile,
        .where = data.where()};
    TemplateWriter writer(items_, delimiters);
    splice(source, moved_, writer, findings_);
    note_watched(writer, is_once(block) ? "once" : block.text("change_mode", "restart"));
    if (writer.writes_secrets()) exposure_.in_file(block);
    return writer;
  }

  void note_watched(const TemplateWriter& writer, const std::string& change_mode) {
    for (const auto& placeholder : writer.watched()) {
      result_.change_modes[placeholder->reference].insert(change_mode);
      watched_clusters_[sources::kind_of(placeholder->reference).service->name].emplace(placeholder->reference.cluster,
                                                                                        placeholder->where);
    }
  }

  TemplateWriter environment_writer() {
    TemplateWriter writer(items_, {});
    for (const auto& [name, pieces] : moved_) {
      writer.write(name + "={{ ");
      writer.write_joined(pieces);
      writer.write(" | toJSON }}\n");
    }
    note_watched(writer, "restart");
    return writer;
  }

  void finish_templates() {
    TemplateWriter writer = environment_writer();
    const char* change_mode = writer.watched().empty() ? "noop" : "restart";
    JobBlock environment{.type = "template", .attributes = {flag("env", true), setting("change_mode", change_mode)}};

    std::vector<TemplateRole> roles;
    roles.reserve(own_templates_.size() + 1);
    for (const auto& [block, own] : own_templates_) roles.push_back(role_of(*block, own ? &*own : nullptr));
    if (!moved_.empty()) roles.push_back(role_of(environment, &writer));
    const Protection protection = protection_for(roles, items_, cluster_);

    if (!items_.empty()) refuse_uses_of_all_items();
    for (size_t i = 0; i < own_templates_.size(); ++i) {
      const auto& [block, own] = own_templates_[i];
      if (own) block->set("data", own->finish(protection.access));
      protection.apply(*block, roles[i]);
    }
    if (!moved_.empty()) protection.apply(environment, roles.back());
    if (protection.access == ItemAccess::kRelayed) {
      add_relay(task_.block, items_);
      // The task itself is not to see them.
      for (const auto& [item, variable] : items_.relays()) writer.write(variable + "=\n");
    }
    if (!writer.body().empty()) {
      environment.set("data", writer.finish(protection.access));
      add_environment_templates(environment);
    }
    if (protection.is_needed) close_gaps(protection);
    store_items(protection.access);
  }

  /// Nomad runs the templates that have `once` apart from the others, and each set replaces the variables of the other.
  /// So ours joins each set that the task has, ahead of the user's own, which go on winning over `env`.
  void add_environment_templates(const JobBlock& environment) {
    std::vector<JobBlock>& blocks = task_.block.blocks;
    const auto once = std::ranges::find_if(blocks, is_once);
    const bool has_once = once != blocks.end();
    if (has_once && environment.text("change_mode") != "noop") {
      throw Error({.summary = "a template with once would clear the environment variables that the cluster keeps fresh",
                   .where = once->where(),
                   .hint = R"(write change_mode = "noop" in place of once = true)"});
    }
    const auto add = [&](std::string_view destination) -> JobBlock& {
      check_destination_is_free(destination);
      JobBlock& added = *blocks.insert(std::ranges::find(blocks, "template", &JobBlock::type), environment);
      added.attributes.insert(added.attributes.begin(), setting("destination", destination));
      return added;
    };
    const bool has_two_sets = has_once && std::ranges::any_of(blocks, is_ongoing);
    JobBlock& first = add(kEnvironmentFile);
    if (has_once) (has_two_sets ? add(kOnceEnvironmentFile) : first).set("once", Value::boolean(true));
  }

  void refuse_uses_of_all_items() {
    for (const Range& where : uses_of_all_items_) {
      findings_.refuse(
          {.summary = "this template goes through the task's Nomad Variable, and would write inlay's items too",
           .where = where,
           .detail = "those are the task's secrets, of this version and of earlier ones",
           .hint = R"(keep your own items in the group's variable, or skip names that start with "inlay")"});
    }
  }

  /// Deals with what would still make the task need the servers.
  void close_gaps(const Protection& protection) {
    if (!protection.obstacle.empty()) {
      remark(
          fmt::format("watches its Nomad Variable, so Nomad kills it if the servers stay away until the client's "
                      "nomad_retry runs out: {}",
                      protection.obstacle));
      return;
    }
    const auto renders_again = [](const JobBlock& outer, std::string_view otherwise) {
      const JobBlock* restart = outer.find("restart");
      return restart != nullptr ? restart->text("render_templates", otherwise) : std::string(otherwise);
    };
    if (renders_again(task_.block, renders_again(task_.group, "false")) != "true") return;
    if (!own_templates_.empty()) {
      remark(
          "reads its Nomad Variable again at each restart, so it cannot restart while the servers are away: its "
          "restart block has render_templates");
      return;
    }
    std::vector<JobBlock>& blocks = task_.block.blocks;
    const auto own = std::ranges::find(blocks, "restart", &JobBlock::type);
    (own != blocks.end() ? *own : blocks.emplace_back(JobBlock{.type = "restart"}))
        .set("render_templates", Value::boolean(false));
  }

  void check_destination_is_free(std::string_view destination) const {
    for (const JobBlock& block : task_.block.blocks) {
      if (block.type != "template" || block.text("destination") != destination) continue;
      throw Error({.summary = "inlay needs this template's destination for the task's secrets",
                   .where = block.where(),
                   .hint = "give this template another destination"});
    }
  }

  void check_poststop() const {
    const JobBlock* lifecycle = task_.block.find("lifecycle");
    if (lifecycle == nullptr || lifecycle->text("hook") != "poststop" ||
        (items_.empty() && !watched_clusters_.contains("nomad")))
      return;
    throw Error(
        {.summary = "a poststop task cannot get its values from Nomad",
         .where = lifecycle->where(),
         .detail = "'nomad job stop -purge' ends the task's right to read before it starts, and it would never run",
         .hint = watched_clusters_.contains("nomad")
                     ? Literal("keep its secrets in Vault, and read Nomad's services with no watch")
                     : Literal("let the cluster read its secrets from Vault: vault(..., { watch = true }), or "
                               "-secrets cluster")});
  }

  void grant_access() {
    const Inherited present = task_.inherited.within(task_.block);
    std::optional<JobBlock> vault = missing_block("vault", present.vault, watched_clusters_["vault"]);
    // Without this block, templates get no Consul token of the workload's own.
    std::optional<JobBlock> consul = missing_block("consul", present.consul, watched_clusters_["consul"]);
    if (vault) {
      vault->attributes.insert(vault->attributes.end(), {flag("env", false), flag("disable_file", true)});
      task_.block.blocks.push_back(std::move(*vault));
    }
    if (consul) task_.block.blocks.push_back(std::move(*consul));
  }

  /// The `vault` or `consul` block that the task needs, unless it has one. Its templates can reach just one cluster.
  static std::optional<JobBlock> missing_block(std::string_view type, const JobBlock* own,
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
    JobBlock block{.type = type};
    if (chosen != kDefaultCluster) block.attributes.push_back(setting("cluster", chosen));
    return block;
  }

  void store_items(ItemAccess access) {
    VariableItems items = items_.items(access);
    if (items.empty()) return;
    check_path();
    if (size_of(items) > kVariableBytes) {
      throw Error({.summary = "this task's secrets are more than the 64 KiB that a Nomad Variable holds",
                   .hint = "let the cluster read the large ones from Vault: -secrets cluster, or { watch = true }"});
    }
    result_.variables[items_.path()].merge(items);
    for (const auto& [secret, origins] : items_.origins())
      result_.origins[secret].insert(origins.begin(), origins.end());
  }

  void check_path() const {
    const std::string& path = items_.path();
    const bool has_slash = (task_.group.name() + task_.block.name()).find('/') != std::string::npos;
    if (!has_slash && sources::is_variable_path(path)) return;
    throw Error({.summary = "this task can have no Nomad Variable of its own for its secrets",
                 .detail = fmt::format("the path \"{}\" may have up to {} letters, digits, -, _ and ~",
                                       result_.redactor.redact(path), sources::kLongestVariablePath),
                 .hint = "rename the job, group or task, or let the cluster read the secrets: -secrets cluster"});
  }

  const Task& task_;
  const ClusterFacts& cluster_;
  const Splitter& splitter_;
  TaskItems items_;
  Rewritten& result_;
  Findings& findings_;
  Exposure exposure_;
  /// These are found before the task's templates and `env` are changed.
  std::vector<Range> uses_of_all_items_;
  MovedVariables moved_;
  /// These point at the task's blocks, and so are not valid once a block is added.
  std::vector<OwnTemplate> own_templates_;
  /// The clusters that the task's templates read, by service, each with the first call that names it.
  std::map<std::string_view, std::map<std::string, Range>> watched_clusters_;
};

void check_exposed_tasks(const std::vector<Task>& tasks, const std::vector<std::string>& exposed) {
  const auto names = vector_of<std::string>(tasks, [&](const Task& task) { return task.block.name(); });
  for (const std::string& name : exposed) {
    if (std::ranges::count(names, name) > 0) continue;
    throw Error({.summary = "-allow-exposed names no task of the job",
                 .detail = name,
                 .suggestion = suggest(name, names),
                 .hint = "give the label of a task block"});
  }
}

}  // namespace

Rewritten rewrite(StaticJob job, const RewriteOptions& options, std::span<const resolve::Use> used) {
  Rewritten result{.redactor = Redactor(options.delivery)};
  result.redactor.learn(job.root);
  const Splitter splitter(options.delivery, used);
  Findings findings;
  const WrittenTexts texts(*job.file);
  JobRewrite shared{options, splitter, result, findings, texts};
  const std::vector<Task> tasks = tasks_of(job.root);
  check_exposed_tasks(tasks, options.exposed_tasks);
  for (const Task& task : tasks) {
    if (!is_all_plain(task.block)) TaskRewriter(task, shared).run();
  }
  for (JobBlock& group : job.root.blocks) hand_down_secret_blocks(group);
  if (const JobBlock* regions = job.root.find("multiregion"); regions != nullptr && !result.variables.empty()) {
    findings.refuse({.summary = "Nomad Variables do not reach the other regions of a multiregion job",
                     .where = regions->where(),
                     .hint = "let each cluster read the secrets: -secrets cluster"});
  }
  check_rewritten_job(job, splitter, findings);
  if (result.redactor.job_holds_secrets()) {
    result.redactor.learn(job.root);
    findings.warn({.summary = "with -secrets inline, the job itself holds its secrets",
                   .detail = "anyone with read-job in its namespace can read them, in this version and in its history",
                   .hint = "leave -secrets out to keep them in a Nomad Variable that only the task reads"});
  }
  result.warnings = findings.take_warnings();
  result.job = std::move(job.root);
  return result;
}

}  // namespace inlay::job
