#include <algorithm>

#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/job_flags.h"
#include "cli/job_output.h"
#include "cli/terminal.h"
#include "formats/json.h"
#include "job/store.h"
#include "project/job_input.h"
#include "sources/nomad/nomad.h"
#include "sources/sources.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using project::JobInput;
using project::JobUse;

// The exit statuses of the nomad program.
constexpr int kPlanChangesAllocations = 1;
constexpr int kPlanError = 255;
constexpr int kRunFailed = 1;
constexpr int kRunNotPlaced = 2;

constexpr Flag kStrictFlag = {"hcl2-strict", "", "Refuses values for undeclared variables (default: true)"};

constexpr Flag kRevealFlags[] = {
    {"reveal", "", "Prints the secrets that the job itself holds, as under -secrets inline"},
};

constexpr Flag kSubmitFlags[] = {
    {"policy-override", "", "Overrides soft-mandatory Sentinel policies"},
    {"vault-namespace", "NAME", "The Vault namespace to store in the job"},
    {"verbose", "", "Shows every field, and whole IDs"},
    {"no-color", "", "Prints no colours"},
    {"force-color", "", "Prints colours even when the output is no terminal"},
};

constexpr Flag kPlanFlags[] = {
    {"diff", "", "Shows the difference to the running job (default: true)"},
};

constexpr Flag kRunFlags[] = {
    {"check-index", "INDEX", "Registers only if the job is at this modify index, as plan printed it; 0 for a new job"},
    {"detach", "", "Returns once the job is registered"},
    {"output", "", "Prints the JSON that would be submitted, with stand-in item names, and writes nothing"},
    {"preserve-counts", "", "Keeps the counts of the running job's groups"},
    {"preserve-resources", "", "Keeps the resources of the running job's tasks"},
    {"eval-priority", "N", "The priority of the evaluations (default: the job's)"},
    {"consul-namespace", "NAME", "The Consul namespace to store in the job"},
    {"ui", "", "Prints the address of the job's page in Nomad's web interface"},
};

constexpr Flag kPruneFlags[] = {
    {"dry-run", "", "Lists what would be removed, and removes nothing"},
    {"old-versions", "", "Also removes what only earlier versions name; a revert to those then fails"},
    kStrictFlag,
};

constexpr std::string_view kDeployWithInlay =
    "# Deploy this job with \"inlay job run\" on its source: its secrets are not here, and the names\n"
    "# of the Nomad Variable items that will hold them are stand-ins.\n";
constexpr std::string_view kSecretsHidden =
    "# Deploy this job with \"inlay job run\" on its source: its secrets are hidden here.\n";
constexpr std::string_view kRendered = "# Rendered by inlay. Deploy the job with \"inlay job run\" on its source.\n";

Detail detail_of(const Arguments& arguments) { return arguments.is_set("verbose") ? Detail::kAll : Detail::kChanges; }

void choose_colour(const Arguments& arguments) {
  if (arguments.is_set("no-color") || environment("NOMAD_CLI_NO_COLOR")) {
    set_colour(Colour::kNever);
  } else if (arguments.is_set("force-color") || environment("NOMAD_CLI_FORCE_COLOR")) {
    set_colour(Colour::kAlways);
  }
}

job::SubmitOptions submit_options(const Arguments& arguments) {
  return {.check_index = arguments.count("check-index"),
          .eval_priority = arguments.count("eval-priority").value_or(0),
          .policy_override = arguments.is_set("policy-override"),
          .preserve_counts = arguments.is_set("preserve-counts"),
          .preserve_resources = arguments.is_set("preserve-resources"),
          .consul_namespace = arguments.value("consul-namespace").value_or(""),
          .vault_namespace = arguments.value("vault-namespace").value_or("")};
}

void report_warnings_of_nomad(std::string_view warnings) {
  if (trim(warnings).empty()) return;
  report({.summary = "Nomad warns of this job", .detail = std::string(trim(warnings)), .severity = Severity::kWarning});
}

int render(const Arguments& arguments) {
  Session session(session_options(arguments));
  const JobInput input(session, project::find_job(session, job_options(arguments)), JobUse::kRender);
  const job::Prepared& job = input.prepared();
  const Disclosure secrets = disclosure_of(arguments);
  const std::string text = job.text(secrets);
  if (!job.rewritten.variables.empty()) {
    print(Stream::kOut, kDeployWithInlay);
  } else if (job.rewritten.redactor.job_holds_secrets() && secrets == Disclosure::kHide) {
    print(Stream::kOut, kSecretsHidden);
  } else if (!job.json) {
    print(Stream::kOut, kRendered);
  }
  print(Stream::kOut, text);
  return 0;
}

int plan_job(const Arguments& arguments) {
  choose_colour(arguments);
  const job::SubmitOptions options = submit_options(arguments);
  Session session(session_options(arguments));
  JobInput input(session, project::find_job(session, job_options(arguments)), JobUse::kPlan);
  job::Api api = input.connect();
  const job::JobPlan plan = job::Submitter(api, input.prepared(), options).plan();
  const job::Redactor& redactor = input.prepared().rewritten.redactor;

  report_warnings_of_nomad(redactor.redact_if_held(text_or_empty(plan.answer["Warnings"])));
  if (arguments.is_set("diff", true)) {
    const job::Redactor credentials = input.open_credentials();
    const job::Difference difference =
        job::difference_of(plan, redactor, {disclosure_of(arguments), credentials, input.is_mocked()});
    print(Stream::kOut, difference_text(difference, detail_of(arguments)) + "\n");
  }
  print(Stream::kOut, dry_run_text(plan.answer, redactor));
  print(Stream::kOut,
        fmt::format("\nJob Modify Index: {0}\n"
                    "To submit the job only if nobody has changed it since, give job run -check-index {0}\n",
                    integer_or_zero(plan.answer["JobModifyIndex"])));
  print(Stream::kOut, readings_text(input));
  return plan.changes_allocations() ? kPlanChangesAllocations : 0;
}

int print_output(const Arguments& arguments, const job::SubmitOptions& options) {
  Session session(session_options(arguments));
  JobInput input(session, project::find_job(session, job_options(arguments)), JobUse::kOutput);
  job::Api api = input.connect();
  const Value job = job::Submitter(api, input.prepared(), options).output(disclosure_of(arguments));
  print(Stream::kOut, formats::to_json(Value::map({{"Job", job}}), {.indent = 4}) + "\n");
  return 0;
}

/// The job runs whether or not this works.
void clean_up(job::Submitter& submitter) {
  try {
    submitter.clean_up();
  } catch (const Error& error) {
    report({.summary = "secrets that the job no longer uses were left in Nomad Variables",
            .detail = fmt::format("{}: {}", error.what(), error.first().detail),
            .hint = "remove them with 'inlay job prune'",
            .severity = Severity::kWarning});
  }
}

int run(const Arguments& arguments) {
  choose_colour(arguments);
  const job::SubmitOptions options = submit_options(arguments);
  if (arguments.is_set("output")) return print_output(arguments, options);

  Session session(session_options(arguments));
  JobInput input(session, project::find_job(session, job_options(arguments)), JobUse::kRun);
  job::Api api = input.connect();
  job::Submitter submitter(api, input.prepared(), options);
  const job::Registration registration = submitter.run([&] { input.keep_leases(); });
  report_warnings_of_nomad(registration.warnings);
  if (registration.version_without_items) {
    report({.summary = "Nomad has kept a version whose secrets made room for the new ones",
            .detail = fmt::format("a revert to version {} would fail its tasks", *registration.version_without_items),
            .hint = "with agent { policy = \"read\" }, the token lets inlay ask how many versions Nomad keeps",
            .severity = Severity::kWarning});
  }
  print(Stream::kOut, "Job registration successful\n");
  if (arguments.is_set("ui")) print(Stream::kOut, fmt::format("Its page: {}\n", api.page()));

  job::Ending ending = job::Ending::kSucceeded;
  if (registration.can_be_followed && !arguments.is_set("detach")) {
    ProgressPrinter progress(detail_of(arguments));
    ending = job::follow(api, registration.evaluation, input.prepared().rewritten.redactor, progress);
  } else if (!registration.evaluation.empty()) {
    print(Stream::kOut, fmt::format("Evaluation ID: {}\n", printable(registration.evaluation)));
  }
  clean_up(submitter);
  print(Stream::kOut, readings_text(input));
  if (ending == job::Ending::kSucceeded) return 0;
  return ending == job::Ending::kNotPlaced ? kRunNotPlaced : kRunFailed;
}

int prune(const Arguments& arguments) {
  Session session(session_options(arguments));
  job::Api api(session.services().shared<sources::NomadClient>(),
               project::identity_of(session, job_options(arguments)));
  job::VariableStore store(api);
  const job::Pruning pruning = arguments.is_set("old-versions") ? job::Pruning::kOldVersions : job::Pruning::kUnnamed;
  const bool dry = arguments.is_set("dry-run");
  const std::set<std::string> paths = store.list_paths();
  const job::NomadVariables removed = dry ? store.unused(paths, pruning) : store.prune(paths, pruning);
  for (const auto& [path, items] : removed) {
    print(Stream::kOut, fmt::format("{} {} from {}.\n", dry ? "Would remove" : "Removed", counted(items.size(), "item"),
                                    printable(path)));
  }
  if (removed.empty()) {
    print(Stream::kOut, fmt::format("Nothing to remove in the variables of job \"{}\" that this token may list.\n",
                                    printable(api.job().id)));
  }
  return 0;
}

}  // namespace

std::vector<Command> job_commands() {
  constexpr Operands kJob = {"JOB", 1, 1};
  const FlagGroup reveal_flags = {"Output", kRevealFlags};
  const FlagGroup submit_flags = {"Submitting", kSubmitFlags};
  return {
      {.name = "job render",
       .operands = kJob,
       .summary = "Print a Nomad job as it would be submitted, with no secret in it",
       .description =
           "Evaluates the job file JOB (- is standard input) and prints it as static HCL, the way 'job run'\n"
           "would submit it. It holds no secret, needs no Nomad, and writes and issues nothing.",
       .example = "inlay job render -var image=web:1.4 web.nomad.hcl",
       .flags = with_session_flags({job_file_flags(), reveal_flags, variable_flags(), nomad_flags()}),
       .run = render},
      {.name = "job plan",
       .operands = kJob,
       .summary = "Show what running a Nomad job would change",
       .description =
           "As 'nomad job plan', with secrets hidden, and a table of who reads each value and when. It writes\n"
           "and issues nothing. Exits 0 when no allocation would be created or destroyed, 1 when one would,\n"
           "and 255 for an error.",
       .example = "inlay job plan web.nomad.hcl",
       .flags = with_session_flags(
           {{"Planning", kPlanFlags}, job_file_flags(), reveal_flags, submit_flags, variable_flags(), nomad_flags()}),
       .run = plan_job,
       .error_status = kPlanError},
      {.name = "job run",
       .operands = kJob,
       .summary = "Deploy a Nomad job, with its secrets kept out of it",
       .description =
           "As 'nomad job run'. Secrets go to each task's own Nomad Variable or, with -secrets cluster, are\n"
           "read by the Nomad client. It follows the deployment to its end. Exits 0 on success, 2 when\n"
           "allocations could not be placed, and 1 for an error or a failed deployment.",
       .example = "inlay job run -secrets cluster web.nomad.hcl",
       .flags = with_session_flags(
           {{"Running", kRunFlags}, job_file_flags(), reveal_flags, submit_flags, variable_flags(), nomad_flags()}),
       .run = run},
      {.name = "job prune",
       .operands = kJob,
       .summary = "Remove a job's stored secrets that nothing uses",
       .description = "Removes inlay's items from the Nomad Variables of a job, unless a version of the job or a live\n"
                      "allocation names them: those of renamed tasks, purged jobs and interrupted runs. Other items\n"
                      "stay. JOB is a job file or a job's ID.",
       .example = "inlay job prune web",
       .flags = with_session_flags({{"Pruning", kPruneFlags}, variable_flags(), nomad_flags()}),
       .run = prune},
  };
}

}  // namespace inlay::cli
