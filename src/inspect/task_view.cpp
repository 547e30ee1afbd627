// Runs the templates of one task, and notes what would go wrong when it starts.
#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "inspect/inspection.h"
#include "job/findings.h"
#include "job/task_template.h"
#include "sources/nomad/nomad.h"
#include "sources/vault/vault.h"

namespace inlay::inspect {
namespace {

class TaskViewer {
 public:
  TaskViewer(const job::Task& task, const sources::Workload& workload, const TaskSetting& setting, Observations& seen)
      : task_(task), workload_(workload), setting_(setting), seen_(seen), names_(task, setting.identity) {}

  TaskView view(bool is_exposed) && {
    for (const job::JobBlock* block : job::TaskTemplate::blocks_of(task_)) {
      try {
        const job::TaskTemplate own(*block, names_, setting_.texts);
        note_unseen(own);
        const Value output = own.parsed() != nullptr ? run(own) : job::labelled_unknown("(not known here)");
        // A later template may take a value from this one.
        if (seen_.is_pending && block->type == "secret") return {};
        if (!seen_.is_pending)
          block->type == "secret" ? take_secret(*block, own, output) : take_file(*block, own, output, is_exposed);
      } catch (const Error& error) {
        seen_.add(error);
      }
    }
    if (seen_.is_pending || setting_.options.purpose != InspectionOptions::Purpose::kPreview) return {};
    for (const auto& [name, value] : names_.environment())
      variables_.try_emplace(name, job::SetVariable{Value::text(name), value});
    for (const auto& [name, variable] : variables_)
      view_.environment.push_back({variable.name, job::with_labels(variable.value)});
    view_.group = job::with_labels(names_.find("NOMAD_GROUP_NAME"));
    view_.task = job::with_labels(names_.find("NOMAD_TASK_NAME"));
    return std::move(view_);
  }

 private:
  void note_unseen(const job::TaskTemplate& own) {
    std::ranges::move(own.unseen(), std::back_inserter(seen_.unchecked));
    for (const Range& function : own.unknown_functions()) {
      const std::string_view name = function.text();
      seen_.findings.push_back(
          own.placed({.summary = "a template calls a function that inlay does not know",
                      .where = function,
                      .detail = fmt::format("unless your Nomad has {}, the task fails", name),
                      .suggestion = job::function_like(name),
                      .hint = R"(correct its name; to print braces for another program, write {{ "{{" }})",
                      .severity = Severity::kWarning}));
    }
  }

  TolerantReader::Rules rules() const {
    TolerantReader::Rules rules{job::reading_policy(job::Delivery::kVariables, job::ReadingPurpose::kPreview),
                                setting_.identity, setting_.options.is_offline};
    rules.redirect = [this](Reference reference) { return in_cluster_of(task_, std::move(reference)); };
    rules.adjust = [this](const Reference& reference, const Value& answer) -> std::optional<Value> {
      const sources::Kind& kind = sources::kind_of(reference);
      return &kind == &sources::kNomadVarListKind && !setting_.session.mocked()
                 ? setting_.access.listed_for(workload_, answer)
                 : answer;
    };
    // Your own token would ask in another namespace than the task's.
    if (!workload_.vault_namespace.empty()) rules.unread_service = &sources::kVaultService;
    return rules;
  }

  Value run(const job::TaskTemplate& own) {
    TolerantReader reader(setting_.round, setting_.session, rules());
    const auto recover = [&](Diagnostic error) {
      // With no data read, this is a field of the empty dot. Nomad prints <no value> for it, and starts the task.
      const bool is_of_no_data = !reader.has(TolerantReader::State::kAnswered) &&
                                 error.summary.view().find("field that does not exist") != std::string_view::npos;
      if (is_of_no_data) error.severity = Severity::kWarning;
      seen_.findings.push_back(std::move(error));
    };
    Value output = own.run(names_, reader, {&setting_.session.functions(), recover});
    seen_.is_pending = seen_.is_pending || reader.is_pending();
    if (seen_.is_pending) return output;
    for (const Diagnostic& failure : reader.failures()) seen_.findings.push_back(own.placed(failure));
    seen_.add_unread(reader, [&](const Range& where) { return own.place(where); });
    if (setting_.options.purpose == InspectionOptions::Purpose::kPreview) return output;
    for (const auto& [reference, read] : reader.reads()) {
      if (reference.effect == Effect::kIssue && !setting_.options.is_offline) {
        seen_.unchecked.push_back({own.place(read.site.where), sources::describe(reference, read.site) +
                                                                   ": only an issue would show that it works"});
      }
      // To such a test, a variable that the task may not read is absent.
      const bool is_only_tested =
          read.site.where.text().starts_with("nomadVarExists") && !reader.was_asked_again(reference);
      if (!is_only_tested)
        check_access(workload_, reference, {own.place(read.site.where), read.site.arguments}, setting_, seen_);
    }
    if (!output.is_known() && !setting_.options.is_offline) note_unreached(own, reader);
    return output;
  }

  /// Names the calls that only a running task decides on.
  void note_unreached(const job::TaskTemplate& own, const TolerantReader& reader) {
    std::vector<sources::Unseen> errors;
    for (const sources::ListedCall& call : own.list(names_, errors)) {
      if (reader.was_called_at(call.where)) continue;
      seen_.unchecked.push_back({own.place(call.where), fmt::format("{}: it depends on a value that is not known here",
                                                                    sources::describe(call.reference))});
    }
  }

  void take_secret(const job::JobBlock& block, const job::TaskTemplate& own, const Value& output) {
    if (own.parsed() == nullptr || !output.is_text()) return;
    const std::string prefix = fmt::format("secret.{}.", block.name());
    const std::map<std::string, Range> taken = job::keys_taken_from(block, task_);
    job::EnvOutput read = job::read_env_output(output, "");
    bool is_broken = false;
    for (auto& [name, fault, fails_task] : read.faults) {
      is_broken = is_broken || fails_task;
      if (!fails_task && !taken.contains(name.substr(std::min(prefix.size(), name.size())))) continue;
      fault.where = block.where();
      fault.hint = "a secret block quotes nothing, so read this value in a template with env = true and toJSON";
      seen_.findings.push_back(std::move(fault));
    }
    std::vector<std::string> keys;
    for (const auto& [name, value] : read.variables) {
      names_.add(name.as_text(), value);
      if (!name.has_secret() && name.as_text().starts_with(prefix))
        keys.push_back(name.as_text().substr(prefix.size()));
    }
    for (const auto& [key, where] : taken) {
      if (is_broken || !names_.find(prefix + key).is_unknown()) continue;
      seen_.findings.push_back(
          {.summary = "the secret has no such key, so the task would get the name in its place",
           .where = where,
           .detail = prefix + key,
           .suggestion = suggest(key, keys),
           .hint = R"(correct the key; a KV v2 secret needs config { engine = "kv_v2" } in its block)"});
    }
  }

  void take_file(const job::JobBlock& block, const job::TaskTemplate& own, const Value& output, bool is_exposed) {
    if (output.has_secret() && !is_exposed) {
      job::Findings findings;
      job::Exposure(workload_.task, job::Exposure::Handling::kWarn, findings).in_file(block);
      std::ranges::move(findings.take_warnings(), std::back_inserter(seen_.findings));
    }
    if (block.text("env") == "true" && own.parsed() != nullptr) take_variables(own, output);
    const job::JobAttribute* destination = block.attribute_named("destination");
    if (setting_.options.purpose == InspectionOptions::Purpose::kPreview && destination != nullptr)
      view_.files.push_back({job::with_labels(names_.filled(destination->value)), job::with_labels(output)});
  }

  void take_variables(const job::TaskTemplate& own, const Value& output) {
    const SourcePtr& written = own.parsed()->source;
    job::EnvOutput read = job::read_env_output(job::labelled_string(output), written->text());
    for (job::EnvFault& fault : read.faults) {
      const size_t at = offset_of_variable(written->text(), fault.name);
      if (at != std::string::npos) fault.diagnostic.where = Range::of(written, at, at + fault.name.size());
      seen_.findings.push_back(own.placed(std::move(fault.diagnostic)));
    }
    for (job::SetVariable& variable : read.variables) variables_[variable.name.as_text()] = variable;
  }

  static size_t offset_of_variable(std::string_view text, const std::string& name) {
    for (size_t at = name.empty() ? std::string::npos : text.find(name); at != std::string::npos;
         at = text.find(name, at + 1)) {
      if ((at == 0 || !is_alphanumeric_or(text[at - 1], "_.$")) &&
          trim_start(text.substr(at + name.size()), " ").starts_with('='))
        return at;
    }
    return std::string::npos;
  }

  const job::Task& task_;
  const sources::Workload& workload_;
  const TaskSetting& setting_;
  Observations& seen_;
  job::TaskNames names_;
  /// What templates set, which wins over the task's `env`.
  std::map<std::string, job::SetVariable> variables_;
  TaskView view_;
};

}  // namespace

TaskView view_of(const job::Task& task, const sources::Workload& workload, bool is_exposed, const TaskSetting& setting,
                 Observations& seen) {
  return TaskViewer(task, workload, setting, seen).view(is_exposed);
}

void check_access(const sources::Workload& task, const Reference& reference, const Site& site,
                  const TaskSetting& setting, Observations& seen) {
  using Verdict = resolve::ReadPermission::Verdict;
  const sources::Kind& kind = sources::kind_of(reference);
  const bool is_vault = kind.service == &sources::kVaultService;
  if ((!is_vault && &kind != &sources::kNomadVarKind) || needs_no_rule(task, reference)) return;
  const std::string call = sources::describe(reference, site);
  if (is_vault && !task.has_vault_block) {
    return seen.findings.push_back({.summary = "a task reads Vault, and has no vault block",
                                    .where = site.where,
                                    .detail = fmt::format("task \"{}\" gets no token for {}", task.task, call),
                                    .hint = "add vault {} to the task, its group or the job"});
  }
  if (setting.options.is_offline || setting.session.mocked()) {
    if (!is_vault)
      seen.unchecked.push_back(
          {site.where, call + ": it is none of the task's own four variables, so it needs a policy"});
    return;
  }
  const auto [verdict, reason] = setting.access.check(task, reference);
  const std::string why = site.is_secret() ? "the reason is withheld" : reason;
  if (verdict == Verdict::kUnknown)
    seen.unchecked.push_back({site.where, fmt::format("whether the task may read {}: {}", call, why)});
  if (verdict != Verdict::kDenied) return;
  seen.findings.push_back(
      {.summary = "a task will not be allowed to read this",
       .where = site.where,
       .detail = fmt::format("{}: task \"{}\" {}", call, task.task, why),
       .hint = is_vault ? Literal("'inlay refs -policy vault -workload JOB' prints the policy for its role")
                        : "move the variable to nomad/jobs/JOB, or give 'nomad acl policy apply -job' what "
                          "'inlay refs -policy nomad -workload JOB' prints"});
}

}  // namespace inlay::inspect
