// `job plan`, `job run` and `job stale` for several jobs at once.
#include <algorithm>
#include <atomic>
#include <csignal>

#include "base/signals.h"
#include "base/strings.h"
#include "cli/commands/job.h"
#include "cli/flags.h"
#include "cli/job_flags.h"
#include "cli/job_set_report.h"
#include "job/stored_secrets.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using project::JobSet;

JobSetFormat job_set_format(const Arguments& arguments) {
  const bool as_json = arguments.is_set("json-output");
  if (as_json && arguments.is_set("markdown")) {
    throw Error({.summary = "a plan has one form of output", .hint = "give either -json-output or -markdown"});
  }
  choose_colour(arguments);
  if (!as_json && !arguments.is_set("markdown")) return JobSetFormat::kText;
  set_colour(Colour::kNever);
  return as_json ? JobSetFormat::kJson : JobSetFormat::kMarkdown;
}

JobSet named_jobs(Session& session, const Arguments& arguments) {
  return {session, project::find_jobs(session, arguments.operands(), job_options(arguments)), show_job_count};
}

Value json_names(const std::set<std::string>& names) { return Value::seq(vector_of<Value>(names, json_text)); }

void add_warnings(JobSet::Member& job, const std::vector<Diagnostic>& warnings) {
  job.warnings.insert(job.warnings.end(), warnings.begin(), warnings.end());
}

/// A counter of Nomad's plan, with its key in JSON and its words in the table.
struct AllocationUpdate {
  const char* counter;
  const char* key;
  const char* words;
};

constexpr AllocationUpdate kAllocationUpdates[] = {
    {"Place", "create", "to create"},     {"DestructiveUpdate", "replace", "to replace"},
    {"Canary", "canary", "as canary"},    {"InPlaceUpdate", "in_place", "to update in place"},
    {"Migrate", "migrate", "to migrate"}, {"Stop", "stop", "to stop"},
};

JobSummary plan_summary(const Arguments& arguments, project::JobInput& input, const job::JobPlan& plan) {
  const bool changes = plan.changes_job();
  JobSummary summary{.result = plan.is_new() ? "new" : "changed"};
  if (!changes) summary.result = "unchanged";
  std::vector<std::string> details;
  std::vector<Entry> allocations;
  for (const auto& [counter, key, words] : kAllocationUpdates) {
    const int64_t count = changes ? plan.updates(counter) : 0;
    allocations.push_back({key, Value::integer(count)});
    if (count > 0) details.push_back(fmt::format("{} {}", count, words));
  }
  const bool can_be_placed = !changes || entries_or_none(plan.answer["FailedTGAllocs"]).empty();
  if (!can_be_placed) details.emplace_back("not all can be placed");
  const std::set<std::string> unread = input.not_compared();
  if (!unread.empty()) details.push_back("not compared: " + join(unread, ", "));
  summary.detail = join(details, ", ");

  const std::string difference = changes ? plan_difference(arguments, input, plan) : "";
  if (changes) {
    summary.body = difference + dry_run_text(plan.answer, input.prepared().rewritten.redactor) +
                   (detail_of(arguments) == Detail::kAll ? readings_text(input) : remarks_text(input));
  }
  summary.fields = {{"modify_index", Value::integer(integer_or_zero(plan.answer["JobModifyIndex"]))},
                    {"allocations", Value::map(std::move(allocations))},
                    {"can_be_placed", Value::boolean(can_be_placed)},
                    {"diff", difference.empty() ? Value() : json_text(difference)},
                    {"not_compared", json_names(unread)},
                    {"remarks", Value::seq(vector_of<Value>(input.remarks(), json_text))}};
  return summary;
}

JobSummary stale_summary(job::Api& api, const project::JobInput& input) {
  const job::Staleness staleness = job::staleness_of(api, input.prepared());
  JobSummary summary{
      .result = "fresh",
      .fields = {{"references", json_names(staleness.changed)}, {"not_compared", json_names(staleness.not_compared)}}};
  if (!staleness.is_running) {
    summary.result = "not running";
  } else if (!staleness.changed.empty()) {
    summary.result = "stale";
    summary.detail = join(staleness.changed, ", ");
    // A computed value remembers only the first secret that went into it.
    if (!std::ranges::all_of(staleness.new_secrets, [&](const std::string& one) { return input.is_given_whole(one); }))
      summary.detail += ", or what a function combines with that";
  } else if (staleness.is_inline) {
    summary.result = "unchecked";
    summary.detail = "the job itself holds its secrets: job plan compares those";
  } else if (staleness.lacks_items) {
    summary.result = "unchecked";
    summary.detail = "it runs with no stored secret, though its file has some";
  } else if (staleness.has_other_items) {
    summary.result = "unchecked";
    summary.detail = "it runs with a stored secret that its file no longer has in that place";
  } else if (!staleness.not_compared.empty()) {
    summary.detail = "not compared, since each run issues it anew: " + join(staleness.not_compared, ", ");
  }
  return summary;
}

/// The signal that has asked a run to end, or 0.
std::atomic<int> interrupting_signal = 0;

/// Has the first signal of each kind only noted, so that a registration is not cut off. A second one ends the process.
void note_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { interrupting_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : kEndingSignals) {
    struct sigaction before{};
    ::sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) ::sigaction(signal, &action, nullptr);
  }
}

class RolloutProgress final : public ProgressPrinter {
 public:
  using ProgressPrinter::ProgressPrinter;

  bool is_interrupted() const override { return interrupting_signal != 0; }
};

/// One `job run` of several jobs.
class Rollout {
 public:
  Rollout(const Arguments& arguments, const Session& session, JobSet& jobs, JobSetFormat format)
      : arguments_(arguments),
        options_(submit_options(arguments)),
        session_(session),
        jobs_(jobs),
        format_(format),
        states_(jobs.members().size()) {}

  int run(size_t at_once) {
    jobs_.for_each("Planning", [&](size_t index, job::Api& api) { choose(index, api); });
    const bool may_start = !jobs_.has_failures();
    if (may_start) {
      note_interruptions();
      jobs_.for_each("", [&](size_t index, job::Api& api) { roll_out(index, api); }, at_once);
    }
    std::vector<JobSummary> summaries;
    int status = 0;
    for (size_t i = 0; i < states_.size(); ++i) {
      summaries.push_back(summary_of(i, may_start));
      const int own = jobs_.members()[i].has_failed() ? kJobFailed
                                                      : run_status(states_[i].ending.value_or(job::Ending::kSucceeded));
      if (status != kJobFailed && own != 0) status = own;
    }
    if (has_printed_ && format_ == JobSetFormat::kText) print(Stream::kOut, "\n");
    print_job_summaries(jobs_, summaries, format_);
    if (interrupting_signal == 0) return status;
    report_interruption();
    constexpr int kSignalled = 128;
    return kSignalled + interrupting_signal;
  }

 private:
  enum class Action { kSkip, kLeaveUnchanged, kFollow, kRegister };

  struct State {
    Action action = Action::kSkip;
    std::string why_skipped = "not stale";
    /// For an unchanged job, this is the deployment of its present version, unless that has succeeded.
    job::Deployment deployment;
    bool is_registered = false;
    /// `ending` is unset for a job that was not followed.
    std::optional<job::Ending> ending;
  };

  void choose(size_t index, job::Api& api) {
    const project::JobInput& input = *jobs_.members()[index].input;
    State& state = states_[index];
    const bool only_stale = arguments_.is_set("stale");
    if (only_stale) {
      const JobSummary staleness = stale_summary(api, input);
      if (staleness.result == "unchecked") state.why_skipped = "unchecked: " + staleness.detail;
      if (staleness.result != "stale") return;
    }
    for (const resolve::Use& use : input.unissued()) {
      locating(use.site.where, [&] { project::refuse_expiring_issue(session_, use.reference); });
    }
    const job::JobPlan plan = job::Submitter(api, input.prepared(), options_).plan(job::Submitter::Comparison::kWhole);
    // One file is registered whether or not it has changed, as by the nomad program.
    if (plan.changes_job() || !input.unissued().empty() || (names_one_job(arguments_) && !only_stale)) {
      state.action = Action::kRegister;
      return;
    }
    state.action = Action::kLeaveUnchanged;
    const auto deployment = job::deployment_at(api, integer_or_zero(plan.answer["JobModifyIndex"]));
    if (!deployment || deployment->status == "successful" || deployment->status == "cancelled") return;
    state.deployment = *deployment;
    if (deployment->status == "failed") {
      state.ending = job::Ending::kFailed;
    } else if (!arguments_.is_set("detach")) {
      state.action = Action::kFollow;
    }
  }

  void roll_out(size_t index, job::Api& api) {
    JobSet::Member& member = jobs_.members()[index];
    State& state = states_[index];
    if (interrupting_signal != 0 || (state.action != Action::kFollow && state.action != Action::kRegister)) return;
    has_printed_ = true;
    RolloutProgress progress(detail_of(arguments_), format_ == JobSetFormat::kText ? Stream::kOut : Stream::kErr,
                             name_of(index));
    if (state.action == Action::kFollow) {
      state.ending = job::follow_deployment(api, state.deployment.id, job::Redactor::of_unseen_job(), progress);
      return;
    }
    jobs_.with_credentials(index, [&](const job::Prepared& job, FunctionRef<void()> keep_leases) {
      job::Submitter submitter(api, job, options_);
      const job::Registration registration = submitter.run(keep_leases);
      state.is_registered = true;
      add_warnings(member, warnings_of(registration));
      progress.announce(Style::kBold, "Job registration successful");
      if (arguments_.is_set("ui"))
        progress.announce(Style::kBold, "Its page: " + job.rewritten.redactor.redact_if_held(api.page()));
      if (registration.can_be_followed && !arguments_.is_set("detach")) {
        state.ending = job::follow(api, registration.evaluation, job.rewritten.redactor, progress);
      }
      if (const auto warning = try_to_clean_up([&] { submitter.clean_up(); })) add_warnings(member, {*warning});
    });
  }

  std::string name_of(size_t index) const {
    const job::Identity& job = jobs_.members()[index].shown;
    return job.name_space == "default" ? job.id : job.id + "@" + job.name_space;
  }

  JobSummary summary_of(size_t index, bool has_started) const {
    const State& state = states_[index];
    JobSummary summary = outcome_of(state, has_started);
    if (jobs_.members()[index].has_failed()) summary.detail = state.is_registered ? "registered" : "";
    summary.fields = {{"registered", Value::boolean(state.is_registered)}};
    return summary;
  }

  static JobSummary outcome_of(const State& state, bool has_started) {
    if (state.action == Action::kSkip) return {"skipped", state.why_skipped};
    if (state.action == Action::kRegister && !state.is_registered) {
      return {"not registered", has_started ? "the run was interrupted" : "another job has an error"};
    }
    const std::string earlier = state.is_registered ? "" : "registered by an earlier run";
    if (state.ending == job::Ending::kSucceeded) return {"deployed", earlier};
    if (state.ending == job::Ending::kNotPlaced) return {"not placed", earlier};
    if (state.ending == job::Ending::kFailed) return {"failed", earlier};
    if (state.is_registered) return {"registered", state.ending ? "not followed to its end" : ""};
    return {"unchanged", state.deployment.id.empty() ? "" : "its deployment goes on"};
  }

  void report_interruption() const {
    std::vector<std::string> registered;
    for (size_t i = 0; i < states_.size(); ++i) {
      if (states_[i].is_registered) registered.push_back(name_of(i));
    }
    report({.summary = "the run was interrupted",
            .detail = "it registered " + (registered.empty() ? "no job" : join(registered, ", ")),
            .hint = "deployments that have begun go on; run the same command again to finish the rest"});
  }

  const Arguments& arguments_;
  job::SubmitOptions options_;
  const Session& session_;
  JobSet& jobs_;
  JobSetFormat format_;
  std::vector<State> states_;
  std::atomic<bool> has_printed_ = false;
};

}  // namespace

int plan_many(const Arguments& arguments) {
  const JobSetFormat format = job_set_format(arguments);
  const job::SubmitOptions options = submit_options(arguments);
  Session session(session_options(arguments));
  JobSet jobs = named_jobs(session, arguments);
  std::vector<job::JobPlan> plans(jobs.members().size());
  jobs.for_each("Planning", [&](size_t index, job::Api& api) {
    plans[index] =
        job::Submitter(api, jobs.members()[index].input->prepared(), options).plan(job::Submitter::Comparison::kWhole);
  });

  std::vector<JobSummary> summaries(plans.size());
  int status = 0;
  for (size_t i = 0; i < plans.size(); ++i) {
    jobs.attempt(i, [&] {
      JobSet::Member& member = jobs.members()[i];
      add_warnings(member, warnings_of(plans[i], member.input->prepared().rewritten.redactor));
      summaries[i] = plan_summary(arguments, *member.input, plans[i]);
      status = std::max(status, plan_status(arguments, plans[i]));
    });
  }
  print_job_summaries(jobs, summaries, format);
  if (!jobs.has_failures()) return status;
  return arguments.is_set("detailed-exitcode") ? kJobFailed : kPlanError;
}

int run_many(const Arguments& arguments) {
  const JobSetFormat format = job_set_format(arguments);
  const auto at_once = static_cast<size_t>(arguments.count("parallel").value_or(1));
  if (at_once == 0 || at_once > JobSet::kMostThreads) {
    throw Error({.summary = "-parallel is out of range",
                 .detail = fmt::format("it takes a number from 1 to {}", JobSet::kMostThreads),
                 .hint = "to register all jobs without following any, use -detach"});
  }
  if (arguments.is_set("output") || (arguments.value("check-index") && !names_one_job(arguments))) {
    throw Error({.summary = "this flag is for one job on its own",
                 .detail = arguments.is_set("output") ? "-output" : "-check-index",
                 .hint = "name one file, and give -output with neither -stale nor -json-output"});
  }
  Session session(session_options(arguments));
  project::refuse_mock(session);
  JobSet jobs = named_jobs(session, arguments);
  return Rollout(arguments, session, jobs, format).run(at_once);
}

int list_stale(const Arguments& arguments) {
  const JobSetFormat format = job_set_format(arguments);
  Session session(session_options(arguments));
  if (session.mocked()) {
    throw Error({.summary = "job stale refuses -mock, since each stand-in would pass for a change",
                 .hint = "use -mock with 'job render' or 'job plan'"});
  }
  JobSet jobs = named_jobs(session, arguments);
  std::vector<JobSummary> summaries(jobs.members().size());
  jobs.for_each("Comparing", [&](size_t index, job::Api& api) {
    summaries[index] = stale_summary(api, *jobs.members()[index].input);
  });
  print_job_summaries(jobs, summaries, format);
  if (jobs.has_failures()) return kJobFailed;
  return std::ranges::count(summaries, "stale", &JobSummary::result) > 0 ? kJobsDiffer : 0;
}

}  // namespace inlay::cli
