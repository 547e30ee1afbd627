#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/file.h"
#include "base/strings.h"
#include "cli/commands.h"
#include "cli/commands/refs_report.h"
#include "cli/config_flags.h"
#include "cli/project_flags.h"
#include "cli/terminal.h"
#include "cli/variable_flags.h"
#include "config/config.h"
#include "config/services.h"
#include "formats/json.h"
#include "job/job_file.h"
#include "job/job_scope.h"
#include "job/needs.h"
#include "sources/mock.h"
#include "sources/nomad_acl.h"
#include "sources/policy.h"
#include "sources/services.h"

namespace inlay::cli {
namespace {

using sources::Mention;

constexpr Flag kRefsFlags[] = {
    {"policy", "vault|consul|nomad", "Prints the least policy for that service"},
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
struct Findings {
  std::vector<Mention> mentions;
  /// Nothing for a template.
  std::optional<job::Delivery> delivery;
  /// Empty when the job names none.
  std::string job_namespace;
  sources::JobNeeds job_needs;

  bool cluster_reads(const Mention& mention) const {
    return delivery && job::cluster_reads(mention.reference, *delivery);
  }
};

Findings examine_template(const Arguments& arguments, Session& session) {
  Templating templating(session, data_options(arguments));
  const std::string& path = arguments.operands().front();
  std::vector<Mention> mentions = sources::survey([&](Reader& reader) { templating.render_file(path, reader); });
  const auto is_the_file = [&](const Mention& mention) {
    return mention.reference.source == "decrypt_file" && mention.reference.path == path;
  };
  if (std::ranges::any_of(mentions, is_the_file)) {
    report({.summary = "the file is encrypted, so the references inside it are not listed",
            .detail = path,
            .hint = "to list them: inlay secret decrypt FILE | inlay refs -pipe LANGUAGE -",
            .severity = Severity::kWarning});
  }
  return {std::move(mentions)};
}

Findings examine_job(const Arguments& arguments, const Session& session, const SourcePtr& source) {
  const job::Delivery delivery = delivery_of(arguments).value_or(job::Delivery::kVariables);
  const job::JobFile file(source, variable_inputs(arguments, hcl::VariableInputs::Undeclared::kIgnore));
  job::StaticJob tree;
  std::vector<Mention> mentions = sources::survey([&](Reader& reader) {
    // A mock file names each answer as the job file asks for it.
    const bool is_scoped = !arguments.is_set("mock-template");
    job::JobScope scope(
        reader, is_scoped ? job::identity_of(file.evaluate_identity(session.functions(), reader)) : job::Identity(),
        delivery);
    tree = file.evaluate(session.functions(), scope);
  });
  return {std::move(mentions), delivery, job::identity_of(tree.root).name_space, job::needs_of(tree, delivery)};
}

Findings examine(const Arguments& arguments, Session& session) {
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

void add_named_mounts(const Arguments& arguments, sources::Mounts& mounts) {
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "kv1" || flag == "kv2")
      mounts.add({.path = fmt::format("{}/", trim(value, "/")), .versioned = flag == "kv2"});
  }
}

/// Asks Vault about those that no flag names, if it has an address and answers.
sources::Mounts mounts_of(const Arguments& arguments, Session& session, std::span<const Mention> mentions) {
  sources::Mounts mounts;
  add_named_mounts(arguments, mounts);
  std::vector<Reference> unnamed;
  for (const Mention& mention : mentions) {
    if (mention.reference.source != "vault" || mounts.find(mention.reference.path) != nullptr) continue;
    unnamed.push_back({.source = "vault", .path = mention.path_parts.front()});
  }
  std::erase_if(unnamed, [](const Reference& one) { return one.path.empty(); });
  if (unnamed.empty()) return mounts;
  const std::string cluster = arguments.value("cluster").value_or(kDefaultCluster);
  try {
    const std::optional<config::Section> vault = session.configuration().root().block("vault", cluster);
    if (arguments.is_set("ask-mounts") || (vault && config::has_own_address(*vault))) {
      mounts.discover(session.services().vault(cluster), unnamed);
    }
  } catch (const Error&) {
    if (arguments.is_set("ask-mounts")) throw;
  }
  add_named_mounts(arguments, mounts);
  return mounts;
}

sources::NomadUse nomad_use(const Arguments& arguments, const Session& session, const Findings& findings) {
  const std::optional<config::Section> nomad = session.configuration().root().block("nomad");
  const std::string own = findings.job_namespace.empty() && nomad ? nomad->text("namespace") : findings.job_namespace;
  const std::string name_space = sources::one_namespace(own);
  if (!findings.delivery || arguments.is_set("workload")) return {.name_space = name_space};
  return {name_space, name_space, findings.job_needs};
}

int print_policy(const Arguments& arguments, Session& session, const Findings& findings) {
  const std::string service = *arguments.value("policy");
  const std::string cluster = arguments.value("cluster").value_or(kDefaultCluster);
  std::vector<Mention> mentions;
  std::set<std::string> other_clusters;
  for (const Mention& mention : findings.mentions) {
    if (!mention.reference.source.starts_with(service) ||
        findings.cluster_reads(mention) != arguments.is_set("workload"))
      continue;
    if (mention.reference.cluster == cluster) {
      mentions.push_back(mention);
    } else {
      other_clusters.insert(mention.reference.cluster);
    }
  }

  sources::PolicyText policy;
  if (service == "vault") {
    policy = sources::vault_policy(mentions, mounts_of(arguments, session, mentions));
  } else if (service == "consul") {
    policy = sources::consul_policy(mentions);
  } else if (service == "nomad") {
    policy = sources::nomad_policy(mentions, nomad_use(arguments, session, findings));
  } else {
    throw Error(
        {.summary = "no policy can be written for that", .detail = service, .hint = "choose vault, consul or nomad"});
  }
  print(Stream::kOut, policy.hcl.empty() ? "# No rule is needed.\n" : policy.hcl);
  for (const Diagnostic& warning : policy.warnings) report(warning);
  if (!other_clusters.empty()) {
    report({.summary = "the file also reads other clusters",
            .detail = join(other_clusters, ", "),
            .hint = "print the policy for each with -cluster NAME",
            .severity = Severity::kWarning});
  }
  return 0;
}

int print_mock_template(const Findings& findings) {
  std::map<Reference, std::set<std::string>> fields_of;
  for (const Mention& mention : findings.mentions) {
    Reference reference = mention.reference;
    if (!mention.path_known() || reference.cluster == "?") reference = {.source = reference.source, .path = "*"};
    if (mention.dependent) reference.params.clear();
    fields_of[reference].insert(mention.fields.begin(), mention.fields.end());
  }
  print(Stream::kOut, sources::mock_template(fields_of));
  return 0;
}

/// Gives each row its verdict, and gives whether none is denied and every service answered.
bool check(Session& session, std::vector<ReferenceRow>& rows) {
  using Verdict = resolve::Access::Verdict;
  std::map<std::pair<std::string, std::string>, std::vector<ReferenceRow*>> batches;
  for (ReferenceRow& row : rows) {
    const Reference& reference = row.mention.reference;
    if (row.read_by_cluster) {
      row.access = {Verdict::kUnknown, "the workload's token reads it, not yours"};
    } else if (!row.mention.path_known() || reference.cluster == "?") {
      row.access = {Verdict::kUnknown, "its path is not known yet"};
    } else {
      batches[{reference.source, reference.cluster}].push_back(&row);
    }
  }

  bool passed = true;
  for (const auto& [name, batch] : batches) {
    std::vector<Reference> references;
    for (const ReferenceRow* row : batch) references.push_back(row->mention.reference);
    std::vector<resolve::Access> verdicts;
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

resolve::Access check_job(Session& session, const Findings& findings) {
  using Verdict = resolve::Access::Verdict;
  sources::NomadClient& nomad = session.services().nomad();
  const std::string name_space = nomad.namespace_for(findings.job_namespace);
  const sources::NomadAcl acl(nomad);
  if (!acl.known()) return {Verdict::kUnknown, "Nomad does not show this token's policies"};
  const std::vector<std::string> lacking = sources::lacking_to_run(acl, name_space, findings.job_needs);
  if (lacking.empty()) return {Verdict::kAllowed};
  return {Verdict::kDenied, fmt::format("in the namespace {}, needs {}", name_space, join(lacking, ", "))};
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
  const Findings findings = examine(arguments, session);
  if (arguments.value("policy")) return print_policy(arguments, session, findings);
  if (arguments.is_set("mock-template")) return print_mock_template(findings);

  std::vector<ReferenceRow> rows;
  rows.reserve(findings.mentions.size());
  for (const Mention& mention : findings.mentions) rows.push_back({mention, findings.cluster_reads(mention)});
  bool passed = !arguments.is_set("check") || check(session, rows);
  std::optional<resolve::Access> job;
  if (arguments.is_set("check") && findings.delivery) {
    try {
      job = check_job(session, findings);
      passed = passed && job->verdict != resolve::Access::Verdict::kDenied;
    } catch (const Error& error) {
      report(error);
      job = {resolve::Access::Verdict::kUnknown, error.what()};
      passed = false;
    }
  }
  print(Stream::kOut, arguments.is_set("json") ? references_json(rows, job) : references_table(rows, job));
  return passed ? 0 : 1;
}

}  // namespace

std::vector<Command> refs_commands() {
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
           .flags = with_session_flags({{"Flags", kRefsFlags},
                                        {"With -policy", kPolicyFlags},
                                        variable_flags(),
                                        pipe_flags(),
                                        data_flags(),
                                        nomad_flags()}),
           .run = refs}};
}

}  // namespace inlay::cli
