
#include "cli/commands/job.h"

#include "base/file.h"
#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/job_flags.h"
#include "cli/job_output.h"
#include "cli/terminal.h"
#include "formats/json.h"
#include "job/clear_secrets.h"
#include "project/job_input.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using project::JobInput;
using project::JobUse;

constexpr Flag kRevealFlags[] = {
    {"reveal", "", "Prints the secrets that the job itself holds, as under '-secrets inline'"},
};

constexpr Flag kSubmitFlags[] = {
    {"policy-override", "", "Overrides soft-mandatory Sentinel policies"},
    {"vault-namespace", "NAME", "The Vault namespace to store in the job"},
    {"verbose", "", "Shows every field, and whole IDs"},
    {"no-color", "", "Prints no colours"},
    {"force-color", "", "Prints colours even when the output is no terminal"},
};

constexpr Flag kJsonOutputFlag = {"json-output", "", "Prints one report in JSON"};

constexpr Flag kStaleFlags[] = {kJsonOutputFlag};

constexpr Flag kPlanFlags[] = {
    {"diff", "", "Shows the difference to the running job (default: true)"},
    {"detailed-exitcode", "", "Exits with 0 for no change, 2 for any change, even one in place, and 1 for an error"},
    {"no-read", "", "Reads no secret, and names those that it therefore could not compare"},
    {"markdown", "", "Prints a comment for a pull request"},
    kJsonOutputFlag,
};

constexpr Flag kRunFlags[] = {
    {"parallel", "N", "Deploys up to this many jobs at once (default: 1)"},
    {"stale", "", "Runs only the jobs that 'job stale' lists"},
    kJsonOutputFlag,
    {"check-index", "INDEX", "Registers only if the job is at this modify index, as plan printed it; 0 for a new job"},
    {"detach", "", "Returns once the job is registered"},
    {"output", "",
     "Prints the JSON that would be submitted, with made-up names for stored secrets, and writes nothing"},
    {"preserve-counts", "", "Keeps the counts of the running job's groups"},
    {"preserve-resources", "", "Keeps the resources of the running job's tasks"},
    {"eval-priority", "N", "The priority of the evaluations (default: the job's)"},
    {"consul-namespace", "NAME", "The Consul namespace to store in the job"},
    {"ui", "", "Prints the address of the job's page in Nomad's web interface"},
};

constexpr std::string_view kDeployWithInlay =
    "# Deploy this job with \"inlay job run\" on its source: its secrets are not here, and the names\n"
    "# of the Nomad Variable items that will hold them are placeholders.\n";
constexpr std::string_view kSecretsHidden =
    "# Deploy this job with \"inlay job run\" on its source: its secrets are hidden here.\n";
constexpr std::string_view kRendered = "# Rendered by inlay. Deploy the job with \"inlay job run\" on its source.\n";

void add_warning_of_nomad(std::string_view text, std::vector<Diagnostic>& warnings) {
  if (trim(text).empty()) return;
  warnings.push_back({.summary = "Nomad warns of this job",
                      .detail = job::without_clear_secrets("", trim(text)),
                      .severity = Severity::kWarning});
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

int plan_one(const Arguments& arguments) {
  choose_colour(arguments);
  const job::SubmitOptions options = submit_options(arguments);
  Session session(session_options(arguments));
  JobInput input(session, project::find_job(session, job_options(arguments)), JobUse::kPlan);
  job::Api api = input.connect();
  using Comparison = job::Submitter::Comparison;
  const Comparison comparison = arguments.is_set("detailed-exitcode") ? Comparison::kWhole : Comparison::kDiff;
  const job::JobPlan plan = job::Submitter(api, input.prepared(), options).plan(comparison);
  const job::Redactor& redactor = input.prepared().rewritten.redactor;

  for (const Diagnostic& warning : warnings_of(plan, redactor)) report(warning);
  print(Stream::kOut, plan_difference(arguments, input, plan));
  print(Stream::kOut, dry_run_text(plan.answer, redactor));
  print(Stream::kOut,
        fmt::format("\nJob Modify Index: {0}\n"
                    "To submit the job only if nobody has changed it since, give job run -check-index {0}\n",
                    integer_or_zero(plan.answer["JobModifyIndex"])));
  print(Stream::kOut, readings_text(input));
  return plan_status(arguments, plan);
}

int plan_job(const Arguments& arguments) {
  const bool is_as_nomad =
      names_one_job(arguments) && !arguments.is_set("json-output") && !arguments.is_set("markdown");
  try {
    return is_as_nomad ? plan_one(arguments) : plan_many(arguments);
  } catch (const Error& error) {
    if (!arguments.is_set("detailed-exitcode")) throw;
    report(error);
    return kJobFailed;
  }
}

int print_output(const Arguments& arguments, const job::SubmitOptions& options) {
  Session session(session_options(arguments));
  JobInput input(session, project::find_job(session, job_options(arguments)), JobUse::kOutput);
  job::Api api = input.connect();
  const Value job = job::Submitter(api, input.prepared(), options).output(disclosure_of(arguments));
  print(Stream::kOut, formats::to_json(Value::map({{"Job", job}}), {.indent = 4}) + "\n");
  return 0;
}

int run(const Arguments& arguments) {
  if (!names_one_job(arguments) || arguments.is_set("json-output") || arguments.is_set("stale"))
    return run_many(arguments);
  choose_colour(arguments);
  const job::SubmitOptions options = submit_options(arguments);
  if (arguments.is_set("output")) return print_output(arguments, options);

  Session session(session_options(arguments));
  JobInput input(session, project::find_job(session, job_options(arguments)), JobUse::kRun);
  job::Api api = input.connect();
  job::Submitter submitter(api, input.prepared(), options);
  const job::Registration registration = submitter.run([&] { input.keep_leases(); });
  for (const Diagnostic& warning : warnings_of(registration)) report(warning);
  print(Stream::kOut, "Job registration successful\n");
  if (arguments.is_set("ui")) print(Stream::kOut, fmt::format("Its page: {}\n", api.page()));

  job::Ending ending = job::Ending::kSucceeded;
  if (registration.can_be_followed && !arguments.is_set("detach")) {
    ProgressPrinter progress(detail_of(arguments));
    ending = job::follow(api, registration.evaluation, input.prepared().rewritten.redactor, progress);
  } else if (!registration.evaluation.empty()) {
    print(Stream::kOut, fmt::format("Evaluation ID: {}\n", printable(registration.evaluation)));
  }
  if (const auto warning = try_to_clean_up([&] { submitter.clean_up(); })) report(*warning);
  print(Stream::kOut, readings_text(input));
  return run_status(ending);
}

}  // namespace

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

bool names_one_job(const Arguments& arguments) {
  return arguments.operands().size() == 1 && !is_folder(arguments.operands().front());
}

int plan_status(const Arguments& arguments, const job::JobPlan& plan) {
  if (arguments.is_set("detailed-exitcode")) return plan.changes_job() ? kJobsDiffer : 0;
  return plan.changes_allocations() ? kPlanChangesAllocations : 0;
}

int run_status(job::Ending ending) {
  if (ending == job::Ending::kSucceeded) return 0;
  return ending == job::Ending::kNotPlaced ? kRunNotPlaced : kJobFailed;
}

std::string plan_difference(const Arguments& arguments, JobInput& input, const job::JobPlan& plan) {
  if (!arguments.is_set("diff", true)) return {};
  const job::Redactor credentials = input.open_credentials();
  const job::Difference difference = job::difference_of(plan, input.prepared().rewritten.redactor,
                                                        {disclosure_of(arguments), credentials, input.is_mocked()});
  const char* unlisted = plan.has_unlisted_change ? "The job changes in a block that Nomad's diff leaves out.\n" : "";
  return difference_text(difference, detail_of(arguments)) + unlisted + "\n";
}

std::vector<Diagnostic> warnings_of(const job::JobPlan& plan, const job::Redactor& redactor) {
  std::vector<Diagnostic> warnings;
  add_warning_of_nomad(redactor.redact_if_held(text_or_empty(plan.answer["Warnings"])), warnings);
  return warnings;
}

std::vector<Diagnostic> warnings_of(const job::Registration& registration) {
  std::vector<Diagnostic> warnings;
  add_warning_of_nomad(registration.warnings, warnings);
  if (!registration.version_without_items) return warnings;
  warnings.push_back(
      {.summary = "Nomad has kept a version whose secrets made room for the new ones",
       .detail = fmt::format("a revert to version {} would fail its tasks", *registration.version_without_items),
       .hint = "with agent { policy = \"read\" }, the token lets inlay ask how many versions Nomad keeps",
       .severity = Severity::kWarning});
  return warnings;
}

std::optional<Diagnostic> try_to_clean_up(FunctionRef<void()> remove) {
  try {
    remove();
    return std::nullopt;
  } catch (const Error& error) {
    return Diagnostic{.summary = "secrets that the job no longer uses were left in Nomad Variables",
                      .detail = fmt::format("{}: {}", error.what(), error.first().detail),
                      .hint = "remove them with 'inlay job prune'",
                      .severity = Severity::kWarning};
  }
}

std::vector<Command> job_commands() {
  constexpr Operands kJob = {"JOB", 1, 1};
  constexpr Operands kPaths = {"PATH...", 1, Operands::kMany};
  const FlagGroup reveal_flags = {"Output", kRevealFlags};
  const FlagGroup submit_flags = {"Submitting", kSubmitFlags};
  std::vector<Command> commands = {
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
       .operands = kPaths,
       .summary = "Show what running Nomad jobs would change",
       .description = "Shows what would change, as 'nomad job plan' does, but with secrets hidden. It ends with a "
                      "table that says who reads each value, and when. It writes and issues nothing. It exits with 0 "
                      "when no allocation would be created or destroyed, with 1 when one would, and with 255 for an "
                      "error.\n\nA PATH is a job file or a folder of them. For several jobs, it prints the plan of "
                      "each job that changes, and then one line for every job.",
       .example = "inlay job plan web.nomad.hcl",
       .flags = with_session_flags(
           {{"Planning", kPlanFlags}, job_file_flags(), reveal_flags, submit_flags, variable_flags(), nomad_flags()}),
       .run = plan_job,
       .error_status = kPlanError},
      {.name = "job run",
       .operands = kPaths,
       .summary = "Deploy Nomad jobs, with their secrets kept out of them",
       .description =
           "Deploys jobs as 'nomad job run' does, and follows each deployment to its end. It stores a task's secrets "
           "in that task's own Nomad Variable. With '-secrets cluster', the Nomad client reads them itself. It exits "
           "with 0 on success, with 2 when allocations could not be placed, and with 1 for an error or a failed "
           "deployment.\n\nA PATH is a job file or a folder of them. With several jobs, it first plans them all, and "
           "registers none if a plan fails. It skips the jobs that are unchanged, and ends with a table.",
       .example = "inlay job run -secrets cluster web.nomad.hcl",
       .flags = with_session_flags(
           {{"Running", kRunFlags}, job_file_flags(), reveal_flags, submit_flags, variable_flags(), nomad_flags()}),
       .run = run},
      {.name = "job stale",
       .operands = kPaths,
       .summary = "List the running jobs whose stored secrets have changed at their sources",
       .description = "Lists the running jobs that hold an outdated secret. It compares the secrets in each job's "
                      "Nomad Variables with those that the job's file gives now, and names the calls that differ. A "
                      "PATH is a job file or a folder of them. The command writes and issues nothing. It exits with 2 "
                      "if a job is stale, and with 1 for an error.",
       .example = "inlay job stale jobs/",
       .flags = with_session_flags({{"Output", kStaleFlags}, job_file_flags(), variable_flags(), nomad_flags()}),
       .run = list_stale},
  };
  for (Command& command : job_lifecycle_commands()) commands.push_back(std::move(command));
  return commands;
}

}  // namespace inlay::cli
