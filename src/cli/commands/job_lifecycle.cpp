// `job stop`, `job revert` and `job prune`.
#include "base/strings.h"
#include "cli/commands/job.h"
#include "cli/flags.h"
#include "cli/job_flags.h"
#include "job/lifecycle.h"
#include "job/store.h"

namespace inlay::cli {
namespace {

constexpr Flag kUndeclaredFlag = {"hcl2-strict", "", "Refuses values for undeclared variables (default: true)"};
constexpr Flag kWholeIdsFlag = {"verbose", "", "Shows whole IDs"};

constexpr Flag kStopFlags[] = {
    {"purge", "", "Removes the job from Nomad, and then its stored secrets"},
    {"detach", "", "Returns once the job is stopped, and waits for no allocation"},
    {"global", "", "Stops a multiregion job in all its regions"},
    {"no-shutdown-delay", "", "Ignores the shutdown_delay of groups and tasks"},
    {"eval-priority", "N", "The priority of the evaluation (default: the job's)"},
    {"yes", "", "Does nothing, since inlay takes only a whole ID and asks no question"},
    kWholeIdsFlag,
    kUndeclaredFlag,
};

constexpr Flag kRevertFlags[] = {
    {"detach", "", "Returns once the version is registered"},
    kWholeIdsFlag,
    kUndeclaredFlag,
};

constexpr Flag kPruneFlags[] = {
    {"all", "", "Prunes every job of the namespace, or of all with -namespace '*'"},
    {"dry-run", "", "Lists what would be removed, and removes nothing"},
    {"old-versions", "", "Also removes the secrets that only earlier versions use; a revert to those then fails"},
    kUndeclaredFlag,
};

job::Api named_job(Session& session, const Arguments& arguments) {
  return project::connect_to_nomad(session, project::identity_of(session, job_options(arguments)));
}

void print_removed(const job::NomadVariables& removed, std::string_view verb, std::string_view where = "") {
  for (const auto& [path, items] : removed) {
    print(Stream::kOut, printable(fmt::format("{} {} from {}{}.\n", verb, counted(items.size(), "item"), path, where)));
  }
}

void remove_purged_secrets(job::Api& api, bool waits) {
  job::VariableStore store(api);
  const std::set<std::string> paths = store.list_paths();
  if (paths.empty()) return;
  if (waits) {
    print(Stream::kOut, "Waiting for the job's allocations to end\n");
    job::wait_for_allocations(api);
  }
  print_removed(store.prune(paths, job::Pruning::kUnnamed), "Removed");
  size_t left = 0;
  for (const auto& [path, items] : store.contents(paths)) {
    for (const auto& [name, value] : items) left += job::written_at(name) ? 1 : 0;
  }
  if (left == 0) return;
  report({.summary = "some of the job's secrets are still in use, and stay stored",
          .detail = fmt::format("a live allocation or a child of the job names {}", counted(left, "item")),
          .hint = "once those have ended, remove them with 'inlay job prune'",
          .severity = Severity::kWarning});
}

int stop_job(const Arguments& arguments) {
  const job::StopOptions options{.purge = arguments.is_set("purge"),
                                 .global = arguments.is_set("global"),
                                 .no_shutdown_delay = arguments.is_set("no-shutdown-delay"),
                                 .eval_priority = arguments.count("eval-priority").value_or(0)};
  choose_colour(arguments);
  Session session(session_options(arguments));
  job::Api api = named_job(session, arguments);
  const std::string evaluation = job::stop(api, options);
  print(Stream::kOut, printable(fmt::format("Job \"{}\" {}\n", api.job().id, options.purge ? "purged" : "stopped")));
  const bool waits = !arguments.is_set("detach");
  job::Ending ending = job::Ending::kSucceeded;
  if (!evaluation.empty() && waits) {
    ProgressPrinter progress(detail_of(arguments));
    ending = job::follow_evaluation(api, evaluation, job::Redactor::of_unseen_job(), progress);
  } else if (!evaluation.empty()) {
    print(Stream::kOut, fmt::format("Evaluation ID: {}\n", printable(evaluation)));
  }
  if (!options.purge) return run_status(ending);
  if (std::optional<Diagnostic> failure = try_to_clean_up([&] { remove_purged_secrets(api, waits); })) {
    failure->severity = Severity::kError;
    throw Error(*failure);
  }
  return run_status(ending);
}

std::string going_back_text(const job::Reversion& reversion) {
  if (reversion.is_inline)
    return fmt::format("Version {} holds its secrets itself, so all go back with it.\n", reversion.to);
  if (reversion.going_back.empty()) return "No stored secret changes.\n";
  std::vector<std::vector<std::string>> rows = {{"TASK", "VARIABLE OR FILE"}};
  for (const auto& [task, target] : reversion.going_back) rows.push_back({task, target});
  return fmt::format("These secrets go back to their values in version {}:\n{}", reversion.to,
                     printable(tabulate(rows, "  ")));
}

int revert_job(const Arguments& arguments) {
  choose_colour(arguments);
  Session session(session_options(arguments));
  job::Api api = named_job(session, arguments);
  const job::Reversion reversion = job::prepare_revert(api, arguments.operands().back());
  const job::Registration registration = job::revert(api, reversion);
  print(Stream::kOut, printable(fmt::format("Job \"{}\" reverted from version {} to version {}\n", api.job().id,
                                            reversion.from, reversion.to)) +
                          going_back_text(reversion));
  if (registration.can_be_followed && !arguments.is_set("detach")) {
    ProgressPrinter progress(detail_of(arguments));
    return run_status(job::follow(api, registration.evaluation, job::Redactor::of_unseen_job(), progress));
  }
  if (registration.can_be_followed)
    print(Stream::kOut, fmt::format("Evaluation ID: {}\n", printable(registration.evaluation)));
  return 0;
}

/// Gives whether there was anything to remove.
bool prune_paths(const Arguments& arguments, job::Api& api, const std::set<std::string>& paths,
                 std::string_view where) {
  job::VariableStore store(api);
  const job::Pruning pruning = arguments.is_set("old-versions") ? job::Pruning::kOldVersions : job::Pruning::kUnnamed;
  const bool dry = arguments.is_set("dry-run");
  const job::NomadVariables removed = dry ? store.unused(paths, pruning) : store.prune(paths, pruning);
  print_removed(removed, dry ? "Would remove" : "Removed", where);
  return !removed.empty();
}

int prune_all(const Arguments& arguments, sources::NomadClient& client) {
  bool has_found = false;
  bool has_failed = false;
  for (const auto& [identity, paths] : job::jobs_with_variables(client)) {
    try {
      job::Api api(client, identity);
      if (prune_paths(arguments, api, paths, " in the namespace " + identity.name_space)) has_found = true;
    } catch (Error& error) {
      error.note(fmt::format("for the job \"{}\" in the namespace {}", identity.id, identity.name_space));
      report(error);
      has_failed = true;
    }
  }
  if (!has_found && !has_failed) print(Stream::kOut, "Nothing to remove in the variables that this token may list.\n");
  return has_failed ? kJobFailed : 0;
}

int prune_jobs(const Arguments& arguments) {
  if (arguments.is_set("all") != arguments.operands().empty()) {
    throw Error(
        {.summary = "job prune takes either a job or -all", .hint = "give a job file or a job's ID, or else -all"});
  }
  Session session(session_options(arguments));
  if (arguments.is_set("all")) return prune_all(arguments, session.services().shared<sources::NomadClient>());
  job::Api api = named_job(session, arguments);
  if (!prune_paths(arguments, api, job::VariableStore(api).list_paths(), "")) {
    print(Stream::kOut, fmt::format("Nothing to remove in the variables of job \"{}\" that this token may list.\n",
                                    printable(api.job().id)));
  }
  return 0;
}

}  // namespace

std::vector<Command> job_lifecycle_commands() {
  return {
      {.name = "job stop",
       .operands = Operands{"JOB", 1, 1},
       .summary = "Stop a Nomad job, and with -purge remove its stored secrets",
       .description = "Stops a job as 'nomad job stop' does. With -purge, it waits until the job's allocations have "
                      "ended, and then removes the secrets that inlay stored in the job's Nomad Variables. JOB is a "
                      "job file or a job's whole ID.",
       .example = "inlay job stop -purge web",
       .flags = with_session_flags({{"Stopping", kStopFlags}, variable_flags(), nomad_flags()}),
       .run = stop_job},
      {.name = "job revert",
       .operands = Operands{"JOB VERSION", 2, 2},
       .summary = "Go back to an earlier version of a Nomad job, and its secrets",
       .description = "Goes back to an earlier version as 'nomad job revert' does, and says which secrets go back with "
                      "it. It refuses a version whose stored secrets are gone. JOB is a job file or a job's whole ID, "
                      "and VERSION is a number or a tag.",
       .example = "inlay job revert web 4",
       .flags = with_session_flags({{"Reverting", kRevertFlags}, variable_flags(), nomad_flags()}),
       .run = revert_job},
      {.name = "job prune",
       .operands = Operands{"[JOB]", 0, 1},
       .summary = "Remove a job's stored secrets that nothing uses",
       .description = "Removes the secrets that inlay stored in a job's Nomad Variables and that nothing uses any "
                      "more, such as those of renamed tasks, purged jobs and interrupted runs. A secret stays while a "
                      "version of the job or a live allocation uses it, and so does every item that inlay did not "
                      "write. JOB is a job file or a job's ID, and -all takes every job.",
       .example = "inlay job prune web",
       .flags = with_session_flags({{"Pruning", kPruneFlags}, variable_flags(), nomad_flags()}),
       .run = prune_jobs},
  };
}

}  // namespace inlay::cli
