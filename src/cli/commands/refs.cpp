#include "sources/refs.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/file.h"
#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/job_flags.h"
#include "cli/terminal.h"
#include "inspect/references.h"
#include "inspect/task_access.h"
#include "secrets/file.h"
#include "secrets/secrets.h"
#include "sources/nomad/nomad.h"
#include "sources/sources.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using sources::ListedCall;
using Verdict = resolve::ReadPermission::Verdict;

/// Gives the services that have a policy, joined by `|`.
std::string policy_choices() {
  std::vector<std::string_view> names;
  for (const sources::Service* service : sources::all_services()) {
    if (service->policy != nullptr) names.push_back(service->name);
  }
  return join(names, "|");
}

constexpr Flag kRefsFlags[] = {
    {"check", "", "Asks whether you, or the task, may read each reference, and whether you may run the job"},
    {"mock-template", "", "Prints a file for -mock, to fill in"},
    {"json", "", "Prints the list, or the check, as JSON"},
    {"secrets", "variables|cluster|inline", "As for 'job run': decides what the cluster reads in your place"},
    {"sensitive-var", "NAME", "As for 'job run': makes this variable of a job secret; repeatable"},
};

constexpr Flag kPolicyFlags[] = {
    {"workload", "", "Prints the policy for what the Nomad client reads, in place of your own"},
    {"cluster", "NAME", "Prints the policy for the cluster of this name"},
    {"kv1", "MOUNT", "Names a KV v1 mount; repeatable"},
    {"kv2", "MOUNT", "Names a KV v2 mount; repeatable"},
    {"ask-mounts", "", "Fails if Vault cannot be asked for its mounts"},
};

/// A file that is being reviewed must not steer the terminal, or forge a line.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

/// Whether a policy of `service` must grant a reference, to the tasks or else to the user.
bool needs_rule_of(const sources::Service& service, bool is_workload, const inspect::FoundReference& found) {
  return sources::kind_of(found.call.reference).service == &service && found.is_read_by_cluster == is_workload &&
         found.needs_rule();
}

/// Gives the comments that say what a policy leaves out.
std::string gaps_of(const sources::PolicyText& policy, const inspect::Inventory& found, bool is_workload) {
  std::string comments;
  const auto add = [&](const Range& where, const std::string& what) {
    comments += on_one_line(fmt::format("# Not covered: {}: {}", where.place(), what)) + "\n";
  };
  for (const ListedCall& call : policy.omitted) add(call.where, sources::describe(call.reference));
  for (const auto& [unseen, is_read_by_cluster] : found.unseen) {
    if (is_read_by_cluster != is_workload) continue;
    add(unseen.where, unseen.reason);
    report({.summary = "the policy lacks what is read where inlay cannot see",
            .detail = fmt::format("{}: {}", unseen.where.place(), unseen.reason),
            .hint = "add its rules by hand",
            .severity = Severity::kWarning});
  }
  return comments;
}

/// A file that cannot be read gives no key, and fails where it is decrypted.
std::set<std::string> sops_keys_of(const inspect::Inventory& found, Session& session) {
  std::set<std::string> keys;
  for (const inspect::FoundReference& one : found.references) {
    const std::string& path = one.call.reference.path;
    if (sources::kind_of(one.call.reference).path_form != sources::PathForm::kLocalFile || !one.call.path_known())
      continue;
    const secrets::Readers readers = secrets::empty_on_error([&] {
      std::string bytes = read_file(path);
      if (secrets::format_of(bytes) != secrets::Format::kSops) return secrets::Readers();
      return secrets::require_encrypted(std::move(bytes), {path, session.keyring(), {}})->readers();
    });
    for (const std::vector<std::string>& group : readers.groups) keys.insert(group.begin(), group.end());
  }
  return keys;
}

int print_policy(const Arguments& arguments, Session& session, const inspect::Inventory& found) {
  const std::string name = *arguments.value("policy");
  const auto service = std::ranges::find(sources::all_services(), name, &sources::Service::name);
  if (service == sources::all_services().end() || (*service)->policy == nullptr) {
    throw Error({.summary = "no policy can be written for that",
                 .detail = name,
                 .hint = "choose vault, consul, nomad, aws, gcp or azure"});
  }
  const bool is_workload = arguments.is_set("workload");
  sources::PolicyRequest request{.services = session.services(),
                                 .cluster = arguments.value("cluster").value_or(kDefaultCluster)};
  for (const auto& [flag, value] : arguments.given()) request.flags.emplace_back(flag, value);
  if (!is_workload)
    request.jobs = vector_of<sources::JobNeeds>(found.jobs, [](const inspect::ListedJob& job) { return job.needs; });
  if (!is_workload && request.cluster == kDefaultCluster) request.sops_keys = sops_keys_of(found, session);
  std::set<std::string> other_clusters;
  bool concerns_others = std::ranges::count(found.unseen, !is_workload, &inspect::UnseenText::is_read_by_cluster) > 0;
  for (const inspect::FoundReference& one : found.references) {
    concerns_others = concerns_others || needs_rule_of(**service, !is_workload, one);
    if (!needs_rule_of(**service, is_workload, one)) continue;
    if (one.call.reference.cluster != request.cluster) {
      other_clusters.insert(one.call.reference.cluster);
      continue;
    }
    Reference& reference = request.calls.emplace_back(one.call).reference;
    if ((*service)->runs_jobs && !one.job_namespace.empty())
      reference.params.try_emplace("namespace", one.job_namespace);
  }

  const sources::PolicyText policy = (*service)->policy(request);
  const std::string gaps = gaps_of(policy, found, is_workload);
  std::string text = policy.text + (policy.takes_comments ? gaps : "");
  if (concerns_others && !is_workload)
    text += "# What the cluster reads is not in this policy. Print that one with -workload.\n";
  if (text.empty() && concerns_others) text = "# The tasks need no rule. Print your own policy without -workload.\n";
  if (text.empty() && !other_clusters.empty()) text = "# Only other clusters need rules.\n";
  print(Stream::kOut, text.empty() ? "# No rule is needed.\n" : text);
  for (const Diagnostic& warning : policy.warnings) report(warning);
  if (!other_clusters.empty()) {
    report({.summary = "the file also reads other clusters",
            .detail = join(other_clusters, ", "),
            .hint = "print the policy for each with -cluster NAME",
            .severity = Severity::kWarning});
  }
  return 0;
}

int print_mock_template(const inspect::Inventory& found) {
  std::map<Reference, std::set<std::string>> fields_of;
  for (const inspect::FoundReference& one : found.references) {
    const ListedCall& call = one.call;
    Reference reference = call.reference;
    if (!call.path_known() || reference.cluster == "?") {
      reference.cluster = kDefaultCluster;
      reference.path = "*";
    }
    if (call.dependent || reference.path == "*") reference.params.clear();
    std::set<std::string>& fields = fields_of[reference];
    fields.insert(call.fields.begin(), call.fields.end());
    fields.merge(sources::fields_taken_by_function(call.reference));
  }
  print(Stream::kOut, sources::mock_template(fields_of));
  for (const inspect::UnseenText& unseen : found.unseen)
    print(Stream::kOut,
          on_one_line(fmt::format("# Not covered: {}: {}", unseen.what.where.place(), unseen.what.reason)) + "\n");
  return 0;
}

/// What `-check` says of each reference and of each job, in their order.
struct Verdicts {
  std::vector<resolve::ReadPermission> references;
  std::vector<resolve::ReadPermission> jobs;
  bool has_failure = false;

  bool pass() const {
    const auto denies = [](const auto& all) {
      return std::ranges::count(all, Verdict::kDenied, &resolve::ReadPermission::verdict) > 0;
    };
    return !has_failure && !denies(references) && !denies(jobs);
  }
};

std::string name_of(Verdict verdict) {
  static constexpr std::array<const char*, 3> kNames = {"allowed", "denied", "unknown"};
  return kNames.at(static_cast<size_t>(verdict));
}

/// A Go template takes the fields of a KV v2 secret from under `data`.
std::vector<std::string> shown_fields(const ListedCall& call) {
  const bool is_nested =
      call.reference.spelling == PathSpelling::kConsulTemplate &&
      std::ranges::any_of(call.fields, [](const std::string& field) { return field.starts_with("data."); });
  std::vector<std::string> fields;
  for (std::string_view field : call.fields) {
    if (!is_nested || skip_prefix(field, "data.") || field != "data") fields.emplace_back(field);
  }
  return fields;
}

std::string in_brackets(const std::string& reason) { return reason.empty() ? "" : "(" + reason + ")"; }

std::string references_table(const inspect::Inventory& found, const std::optional<Verdicts>& verdicts) {
  std::vector<std::vector<std::string>> table;
  const auto add = [&](const resolve::ReadPermission& access, std::string place, std::string what,
                       std::vector<std::string> notes) {
    notes.push_back(in_brackets(access.reason));
    std::erase(notes, "");
    std::vector<std::string>& cells = table.emplace_back();
    if (verdicts) cells.push_back(name_of(access.verdict));
    for (const std::string& cell : {std::move(place), std::move(what), join(notes, " ")})
      cells.push_back(on_one_line(cell));
  };
  const resolve::ReadPermission unasked{Verdict::kUnknown};
  for (size_t i = 0; i < found.references.size(); ++i) {
    const ListedCall& call = found.references[i].call;
    add(verdicts ? verdicts->references[i] : unasked, call.where.place(), sources::describe(call.reference),
        {join(shown_fields(call), ", "), call.dependent ? "(depends on another answer)" : "",
         found.references[i].is_read_by_cluster ? "(read by the cluster)" : ""});
  }
  std::set<std::string> listed;
  for (const auto& [unseen, is_read_by_cluster] : found.unseen) {
    if (listed.insert(unseen.where.place() + unseen.reason).second)
      add(unasked, unseen.where.place(), "not seen", {in_brackets(unseen.reason)});
  }
  for (size_t i = 0; verdicts && i < found.jobs.size(); ++i)
    add(verdicts->jobs[i], found.jobs.size() > 1 ? found.jobs[i].file : "", "job run", {});
  return tabulate(table);
}

void add_access(const resolve::ReadPermission& access, std::vector<Entry>& entries) {
  entries.push_back({"access", Value::text(name_of(access.verdict))});
  entries.push_back({"reason", access.reason.empty() ? Value() : Value::text(access.reason)});
}

void add_reader_and_place(bool is_read_by_cluster, const Range& where, std::vector<Entry>& entries) {
  const Position position = where ? where.file->position(where.begin) : Position{};
  entries.push_back({"read_by", Value::text(is_read_by_cluster ? "cluster" : "inlay")});
  entries.push_back({"file", json_text(where ? where.file->name() : "")});
  entries.push_back({"line", Value::integer(static_cast<int64_t>(position.line))});
  entries.push_back({"column", Value::integer(static_cast<int64_t>(position.column))});
}

std::vector<Entry> entries_of(const inspect::FoundReference& found) {
  const Reference& reference = found.call.reference;
  std::vector<Entry> params;
  for (const auto& [name, text] : reference.params) {
    if (!name.empty()) params.push_back({name, Value::text(text)});
  }
  std::vector<Entry> entries = {
      {"source", Value::text(reference.source)},
      {"cluster", Value::text(reference.cluster)},
      {"path", Value::text(reference.path)},
      {"params", Value::map(std::move(params))},
      {"fields", list_of_texts(shown_fields(found.call))},
      {"watch", Value::boolean(reference.freshness == Freshness::kWatch)},
      {"dependent", Value::boolean(found.call.dependent)},
  };
  add_reader_and_place(found.is_read_by_cluster, found.call.where, entries);
  return entries;
}

std::string references_json(const inspect::Inventory& found, const std::optional<Verdicts>& verdicts) {
  std::vector<Value> references;
  for (size_t i = 0; i < found.references.size(); ++i) {
    std::vector<Entry> entries = entries_of(found.references[i]);
    if (verdicts) add_access(verdicts->references[i], entries);
    references.push_back(Value::map(std::move(entries)));
  }
  const auto unseen = vector_of<Value>(found.unseen, [](const inspect::UnseenText& one) {
    std::vector<Entry> entries = {{"reason", json_text(one.what.reason)}};
    add_reader_and_place(one.is_read_by_cluster, one.what.where, entries);
    return Value::map(std::move(entries));
  });
  std::vector<Entry> report = {{"references", Value::seq(std::move(references))}, {"unseen", Value::seq(unseen)}};
  std::vector<Value> jobs;
  for (size_t i = 0; verdicts && i < found.jobs.size(); ++i) {
    std::vector<Entry> entries;
    add_access(verdicts->jobs[i], entries);
    if (found.jobs.size() == 1) report.push_back({"job", Value::map(entries)});
    entries.push_back({"file", json_text(found.jobs[i].file)});
    jobs.push_back(Value::map(std::move(entries)));
  }
  if (!jobs.empty()) report.push_back({"jobs", Value::seq(std::move(jobs))});
  return json_report(std::move(report));
}

/// A denial for any of the tasks counts, and else any doubt.
resolve::ReadPermission check_for_tasks(const inspect::FoundReference& found, inspect::TaskAccess& access) {
  if (found.tasks.empty()) return {Verdict::kUnknown, "the workload's token reads it, not yours"};
  resolve::ReadPermission worst{Verdict::kAllowed};
  for (const sources::Workload& task : found.tasks) {
    resolve::ReadPermission own = access.check(task, found.call.reference);
    if (own.verdict == Verdict::kDenied) return {own.verdict, "the task " + own.reason};
    if (own.verdict == Verdict::kUnknown) worst = std::move(own);
  }
  return worst;
}

Verdicts check(Session& session, const inspect::Inventory& found) {
  Verdicts verdicts{std::vector<resolve::ReadPermission>(found.references.size())};
  const auto ask = [&](size_t count, FunctionRef<std::vector<resolve::ReadPermission>()> question) {
    try {
      return question();
    } catch (const Error& error) {
      report(error);
      verdicts.has_failure = true;
      return std::vector<resolve::ReadPermission>(count, {Verdict::kUnknown, error.what()});
    }
  };
  inspect::TaskAccess access(session.services());
  std::map<std::pair<std::string, std::string>, std::vector<size_t>> batches;
  for (size_t i = 0; i < found.references.size(); ++i) {
    const ListedCall& call = found.references[i].call;
    if (!call.path_known() || call.reference.cluster == "?") {
      verdicts.references[i] = {Verdict::kUnknown, "its path is not known yet"};
    } else if (found.references[i].is_read_by_cluster) {
      verdicts.references[i] = check_for_tasks(found.references[i], access);
    } else {
      batches[{call.reference.source, call.reference.cluster}].push_back(i);
    }
  }
  for (const auto& entry : batches) {
    const std::vector<size_t>& batch = entry.second;
    const auto references = vector_of<Reference>(batch, [&](size_t i) { return found.references[i].call.reference; });
    const auto answers = ask(
        batch.size(), [&] { return session.sources().get(entry.first.first, entry.first.second).check(references); });
    for (size_t i = 0; i < batch.size(); ++i) verdicts.references[batch[i]] = answers.at(i);
  }
  for (const inspect::ListedJob& job : found.jobs) {
    verdicts.jobs.push_back(ask(1, [&] {
                              return std::vector{
                                  sources::check_job_run(session.services().shared<sources::NomadClient>(), job.needs)};
                            }).front());
  }
  return verdicts;
}

void warn_if_encrypted(const std::string& path, const inspect::Inventory& found) {
  const auto is_the_file = [&](const inspect::FoundReference& one) {
    return sources::kind_of(one.call.reference).path_form == sources::PathForm::kLocalFile &&
           one.call.reference.path == path;
  };
  if (std::ranges::none_of(found.references, is_the_file)) return;
  report({.summary = "the file is encrypted, so the references inside it are not listed",
          .detail = path,
          .hint = "to list them: inlay secret decrypt FILE | inlay refs -pipe LANGUAGE -",
          .severity = Severity::kWarning});
}

void refuse_mixed_modes(const Arguments& arguments) {
  const bool policy = arguments.value("policy").has_value();
  const std::array modes = {policy, arguments.is_set("mock-template"),
                            arguments.is_set("check") || arguments.is_set("json")};
  if (std::ranges::count(modes, true) > 1) {
    throw Error({.summary = "these flags ask for different outputs",
                 .hint = "pass only one of -policy, -mock-template and -check; -json goes with the list or -check"});
  }
  if (arguments.value("mock")) {
    throw Error({.summary = "refs reads no answers, so it takes no -mock",
                 .hint = "to write a mock file, pass -mock-template"});
  }
  for (const Arguments::Given& given : arguments.given()) {
    if (policy || std::ranges::find(kPolicyFlags, given.flag, &Flag::name) == std::end(kPolicyFlags)) continue;
    throw Error({.summary = "this flag goes with -policy",
                 .detail = fmt::format("-{}", given.flag),
                 .hint = "add -policy and the name of a service, or leave the flag out"});
  }
}

int print_references(const Arguments& arguments, Session& session, const inspect::Inventory& found) {
  const std::optional<Verdicts> verdicts =
      arguments.is_set("check") ? std::optional(check(session, found)) : std::nullopt;
  print(Stream::kOut, arguments.is_set("json") ? references_json(found, verdicts) : references_table(found, verdicts));
  return !verdicts || verdicts->pass() ? 0 : 1;
}

int refs(const Arguments& arguments) {
  refuse_mixed_modes(arguments);
  const std::vector<std::string>& paths = arguments.operands();
  inspect::InventoryOptions options{session_options(arguments), data_options(arguments), job_options(arguments),
                                    arguments.is_set("mock-template")};
  options.session.calls = project::SessionOptions::Calls::kOnlyListed;
  options.job.variables.undeclared = hcl::VariableInputs::Undeclared::kIgnore;
  // A configuration's policy is for the clusters that it names itself.
  if (options.session.configuration.paths.empty() && paths.size() == 1 && !options.data.pipe &&
      inspect::is_configuration(paths.front()))
    options.session.configuration.paths = paths;
  Session session(options.session);
  const inspect::Inventory found = inspect::take_inventory(session, paths, options);
  for (const Error& failure : found.failures) report(failure);
  for (const std::string& path : paths) warn_if_encrypted(path, found);
  const int status = arguments.value("policy") ? print_policy(arguments, session, found)
                     : options.is_for_mock     ? print_mock_template(found)
                                               : print_references(arguments, session, found);
  return found.failures.empty() ? status : 1;
}

}  // namespace

std::vector<Command> refs_commands() {
  static const std::string choices = policy_choices();
  static const std::vector<Flag> flags = [] {
    std::vector<Flag> all = {{"policy", choices, "Prints the least policy for that service"}};
    all.insert(all.end(), std::begin(kRefsFlags), std::end(kRefsFlags));
    return all;
  }();
  return {
      {.name = "refs",
       .operands = {"PATH...", 1, Operands::kMany},
       .summary = "List what jobs, templates or a project would read, and the least policy",
       .description =
           "Lists everything that a file would read from a source, with the place of each call, and contacts nothing. "
           "A PATH is a job with its own templates, a template, an inlay.hcl, or a folder of those.\n\nIf a condition "
           "depends on a source's answer, the references of both its arms are listed. So is each part that inlay "
           "cannot see into. In a path, * stands for a part that is not known yet.\n\nTwo flags do contact servers. "
           "-check asks whether each read, and running the job, is allowed. It reads no secret, and exits with 1 if "
           "something is denied. '-policy vault' asks Vault for the KV version of each mount, if it can.",
       .example = R"(
inlay refs web.nomad.hcl
inlay refs -policy vault web.nomad.hcl | vault policy write web -)",
       .flags = with_session_flags({{"Flags", flags},
                                    {"With -policy", kPolicyFlags},
                                    variable_flags(),
                                    pipe_flags(),
                                    data_flags(),
                                    nomad_flags()}),
       .run = refs}};
}

}  // namespace inlay::cli
