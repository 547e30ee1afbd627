#include "sources/refs.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/file.h"
#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "formats/json.h"
#include "job/job.h"
#include "job/job_scope.h"
#include "job/needs.h"
#include "sources/nomad/nomad.h"
#include "sources/sources.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using sources::ListedCall;

/// Gives the services that have a policy, joined by `|`.
std::string policy_choices() {
  std::vector<std::string_view> names;
  for (const sources::Service* service : sources::all_services()) {
    if (service->policy != nullptr) names.push_back(service->name);
  }
  return join(names, "|");
}

constexpr Flag kRefsFlags[] = {
    {"check", "", "Asks each service whether your token may read each reference, and run the job"},
    {"mock-template", "", "Prints a file for -mock, to fill in"},
    {"json", "", "Prints the list, or the check, as JSON"},
    {"secrets", "variables|cluster|inline", "As for 'job run': decides what the cluster reads in your place"},
};

constexpr Flag kPolicyFlags[] = {
    {"workload", "", "The policy for what the cluster reads, in place of yours"},
    {"cluster", "NAME", "The policy for this named cluster"},
    {"kv1", "MOUNT", "Names a KV v1 mount; repeatable"},
    {"kv2", "MOUNT", "Names a KV v2 mount; repeatable"},
    {"ask-mounts", "", "Fails if Vault cannot be asked for its mounts"},
};

/// What a job or a template would do.
struct FileCalls {
  std::vector<ListedCall> calls;
  /// A template has no delivery.
  std::optional<job::Delivery> delivery;
  /// The namespace is empty if the job names none.
  std::string job_namespace;
  sources::JobNeeds job_needs;

  bool cluster_reads(const ListedCall& call) const { return delivery && job::cluster_reads(call.reference, *delivery); }
};

FileCalls examine_template(const Arguments& arguments, Session& session) {
  Templating templating(session, data_options(arguments));
  const std::string& path = arguments.operands().front();
  std::vector<ListedCall> calls = sources::list_calls([&](Reader& reader) { templating.render_file(path, reader); });
  const auto is_the_file = [&](const ListedCall& call) {
    return sources::kind_of(call.reference).path_form == sources::PathForm::kLocalFile && call.reference.path == path;
  };
  if (std::ranges::any_of(calls, is_the_file)) {
    report({.summary = "the file is encrypted, so the references inside it are not listed",
            .detail = path,
            .hint = "to list them: inlay secret decrypt FILE | inlay refs -pipe LANGUAGE -",
            .severity = Severity::kWarning});
  }
  return {std::move(calls)};
}

FileCalls examine_job(const Arguments& arguments, const Session& session, const SourcePtr& source) {
  const job::Delivery delivery = delivery_of(arguments).value_or(job::Delivery::kVariables);
  const job::JobFile file(source, variable_inputs(arguments, hcl::VariableInputs::Undeclared::kIgnore));
  job::StaticJob tree;
  std::vector<ListedCall> calls = sources::list_calls([&](Reader& reader) {
    // A mock file names each answer as the job file asks for it.
    const bool is_scoped = !arguments.is_set("mock-template");
    job::JobScope scope(
        reader, is_scoped ? job::identity_of(file.evaluate_identity(session.functions(), reader)) : job::Identity(),
        delivery);
    tree = file.evaluate(session.functions(), scope);
  });
  return {std::move(calls), delivery, job::identity_of(tree.root).name_space, job::needs_of(tree, delivery)};
}

FileCalls examine(const Arguments& arguments, Session& session) {
  const std::string& path = arguments.operands().front();
  if (arguments.value("pipe") || render::without_pipe_endings(path) != path)
    return examine_template(arguments, session);

  const SourcePtr source = read_source(path);
  if (job::is_job(source)) return examine_job(arguments, session, source);
  const bool named_as_a_job = path.ends_with(".json") || path.ends_with(".nomad") || path.ends_with(".hcl");
  if (const auto json = named_as_a_job ? job::JsonJob::read(source) : std::nullopt) {
    sources::JobNeeds needs = job::needs_of_json(formats::parse_json(source));
    needs.is_parsed = !json->api_job.is_null();
    return {
        {}, delivery_of(arguments).value_or(job::Delivery::kVariables), json->identity.name_space, std::move(needs)};
  }
  if (struct stat status{}; path == "-" || ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw Error({.summary = "this input is no job, and has no name to tell its language by",
                 .hint = "name the language, such as -pipe hcl or -pipe jinja"});
  }
  return examine_template(arguments, session);
}

int print_policy(const Arguments& arguments, Session& session, const FileCalls& found) {
  const std::string name = *arguments.value("policy");
  const auto service = std::ranges::find(sources::all_services(), name, &sources::Service::name);
  if (service == sources::all_services().end() || (*service)->policy == nullptr) {
    throw Error(
        {.summary = "no policy can be written for that", .detail = name, .hint = "choose vault, consul or nomad"});
  }
  const bool is_workload = arguments.is_set("workload");
  sources::PolicyRequest request{.services = session.services(),
                                 .cluster = arguments.value("cluster").value_or(kDefaultCluster),
                                 .job_namespace = found.job_namespace};
  for (const auto& [flag, value] : arguments.given()) request.flags.emplace_back(flag, value);
  if (found.delivery && !is_workload) request.job = found.job_needs;
  std::set<std::string> other_clusters;
  for (const ListedCall& call : found.calls) {
    if (sources::kind_of(call.reference).service != *service || found.cluster_reads(call) != is_workload) continue;
    if (call.reference.cluster == request.cluster) {
      request.calls.push_back(call);
    } else {
      other_clusters.insert(call.reference.cluster);
    }
  }

  const sources::PolicyText policy = (*service)->policy(request);
  print(Stream::kOut, policy.text.empty() ? "# No rule is needed.\n" : policy.text);
  for (const Diagnostic& warning : policy.warnings) report(warning);
  if (!other_clusters.empty()) {
    report({.summary = "the file also reads other clusters",
            .detail = join(other_clusters, ", "),
            .hint = "print the policy for each with -cluster NAME",
            .severity = Severity::kWarning});
  }
  return 0;
}

int print_mock_template(const FileCalls& found) {
  std::map<Reference, std::set<std::string>> fields_of;
  for (const ListedCall& call : found.calls) {
    Reference reference = call.reference;
    if (!call.path_known() || reference.cluster == "?") reference = {.source = reference.source, .path = "*"};
    if (call.dependent) reference.params.clear();
    fields_of[reference].insert(call.fields.begin(), call.fields.end());
  }
  print(Stream::kOut, sources::mock_template(fields_of));
  return 0;
}

/// A line of `inlay refs`.
struct ReferenceRow {
  sources::ListedCall call;
  bool read_by_cluster = false;
  /// There is no verdict without `-check`.
  std::optional<resolve::ReadPermission> access;
};

std::string_view name_of(resolve::ReadPermission::Verdict verdict) {
  static constexpr std::array<std::string_view, 3> kNames = {"allowed", "denied", "unknown"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string notes_of(const ReferenceRow& row) {
  std::vector<std::string> notes;
  if (!row.call.fields.empty()) notes.push_back(join(row.call.fields, ", "));
  if (row.call.dependent) notes.emplace_back("(depends on another answer)");
  if (row.read_by_cluster) notes.emplace_back("(read by the cluster)");
  if (row.access && !row.access->reason.empty()) notes.push_back("(" + row.access->reason + ")");
  return join(notes, " ");
}

/// A file that is being reviewed must not steer the terminal, or forge a line.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

void add_access(const resolve::ReadPermission& access, std::vector<Entry>& entries) {
  entries.push_back({"access", Value::text(name_of(access.verdict))});
  entries.push_back({"reason", access.reason.empty() ? Value() : Value::text(access.reason)});
}

Value json_of(const ReferenceRow& row) {
  const sources::ListedCall& call = row.call;
  const Reference& reference = call.reference;
  std::vector<Entry> params;
  params.reserve(reference.params.size());
  for (const auto& [name, text] : reference.params) params.push_back({name, Value::text(text)});

  const Position position = call.where ? call.where.file->position(call.where.begin) : Position{};

  std::vector<Entry> entries = {
      {"source", Value::text(reference.source)},
      {"cluster", Value::text(reference.cluster)},
      {"path", Value::text(reference.path)},
      {"params", Value::map(std::move(params))},
      {"fields", list_of_texts({call.fields.begin(), call.fields.end()})},
      {"watch", Value::boolean(reference.freshness == Freshness::kWatch)},
      {"dependent", Value::boolean(call.dependent)},
      {"read_by", Value::text(row.read_by_cluster ? "cluster" : "inlay")},
      {"file", Value::text(call.where ? call.where.file->name() : "")},
      {"line", Value::integer(static_cast<int64_t>(position.line))},
      {"column", Value::integer(static_cast<int64_t>(position.column))},
  };
  if (row.access) add_access(*row.access, entries);
  return Value::map(std::move(entries));
}

/// `job` says whether the token may run the job, if that was checked.
std::string references_table(std::span<const ReferenceRow> rows, const std::optional<resolve::ReadPermission>& job) {
  std::vector<std::vector<std::string>> table;
  for (const ReferenceRow& row : rows) {
    std::vector<std::string>& cells = table.emplace_back();
    if (row.access) cells.emplace_back(name_of(row.access->verdict));
    cells.push_back(row.call.where.place());
    cells.push_back(on_one_line(sources::describe(row.call.reference)));
    cells.push_back(on_one_line(notes_of(row)));
  }
  if (job) {
    const std::string reason = job->reason.empty() ? "" : "(" + on_one_line(job->reason) + ")";
    table.push_back({std::string(name_of(job->verdict)), "", "job run", reason});
  }
  return tabulate(table);
}

std::string references_json(std::span<const ReferenceRow> rows, const std::optional<resolve::ReadPermission>& job) {
  std::vector<Value> references;
  references.reserve(rows.size());
  for (const ReferenceRow& row : rows) references.push_back(json_of(row));
  std::vector<Entry> report = {{"references", Value::seq(std::move(references))}};
  if (job) {
    std::vector<Entry> entries;
    add_access(*job, entries);
    report.push_back({"job", Value::map(std::move(entries))});
  }
  return json_report(std::move(report));
}

/// Gives each row its verdict, and gives whether none is denied and every service answered.
bool check(Session& session, std::vector<ReferenceRow>& rows) {
  using Verdict = resolve::ReadPermission::Verdict;
  std::map<std::pair<std::string, std::string>, std::vector<ReferenceRow*>> batches;
  for (ReferenceRow& row : rows) {
    const Reference& reference = row.call.reference;
    if (row.read_by_cluster) {
      row.access = {Verdict::kUnknown, "the workload's token reads it, not yours"};
    } else if (!row.call.path_known() || reference.cluster == "?") {
      row.access = {Verdict::kUnknown, "its path is not known yet"};
    } else {
      batches[{reference.source, reference.cluster}].push_back(&row);
    }
  }

  bool passed = true;
  for (const auto& [name, batch] : batches) {
    std::vector<Reference> references;
    for (const ReferenceRow* row : batch) references.push_back(row->call.reference);
    std::vector<resolve::ReadPermission> verdicts;
    try {
      verdicts = session.sources().get(name.first, name.second).check(references);
    } catch (const Error& error) {
      report(error);
      verdicts.assign(batch.size(), {Verdict::kUnknown, error.what()});
      passed = false;
    }
    for (size_t i = 0; i < batch.size(); ++i) {
      batch[i]->access = verdicts.at(i);
      passed = passed && verdicts[i].verdict != Verdict::kDenied;
    }
  }
  return passed;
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
                 .hint = "add -policy vault, consul or nomad, or leave the flag out"});
  }
}

int refs(const Arguments& arguments) {
  refuse_mixed_modes(arguments);
  project::SessionOptions options = session_options(arguments);
  options.calls = project::SessionOptions::Calls::kOnlyListed;
  Session session(std::move(options));
  const FileCalls found = examine(arguments, session);
  if (arguments.value("policy")) return print_policy(arguments, session, found);
  if (arguments.is_set("mock-template")) return print_mock_template(found);

  std::vector<ReferenceRow> rows;
  rows.reserve(found.calls.size());
  for (const ListedCall& call : found.calls) rows.push_back({call, found.cluster_reads(call)});
  bool passed = !arguments.is_set("check") || check(session, rows);
  std::optional<resolve::ReadPermission> job;
  if (arguments.is_set("check") && found.delivery) {
    try {
      job = sources::check_job_run(session.services().shared<sources::NomadClient>(), found.job_namespace,
                                   found.job_needs);
      passed = passed && job->verdict != resolve::ReadPermission::Verdict::kDenied;
    } catch (const Error& error) {
      report(error);
      job = {resolve::ReadPermission::Verdict::kUnknown, error.what()};
      passed = false;
    }
  }
  print(Stream::kOut, arguments.is_set("json") ? references_json(rows, job) : references_table(rows, job));
  return passed ? 0 : 1;
}

}  // namespace

std::vector<Command> refs_commands() {
  static const std::string choices = policy_choices();
  static const std::vector<Flag> flags = [] {
    std::vector<Flag> all = {{"policy", choices, "Prints the least policy for that service"}};
    all.insert(all.end(), std::begin(kRefsFlags), std::end(kRefsFlags));
    return all;
  }();
  return {{.name = "refs",
           .operands = {"FILE", 1, 1},
           .summary = "List what a job or a template would read, and the least policy for it",
           .description = R"(
Lists every reference of a job or a template with its place, and contacts nothing. Both arms of a
condition that depends on an answer are listed. In a path, * stands for a part that another answer
gives. -check contacts the services, reads no secret, and exits 1 if a read, or the job's run, is
denied. -policy vault asks Vault for its KV versions if it can.)",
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
