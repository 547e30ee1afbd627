// The loop of `inlay exec`.
#include "watch/engine.h"
#include "watch/requests.h"
#include "watch/watch.h"

namespace inlay::watch {
namespace {

/// A shell's status for a program that a signal has ended is this plus the signal's number.
constexpr int kSignalledStatus = 128;

/// Reads the values before the planner begins, so that a failure is an error and not a reason to wait.
AnswersKnown read_first(WatchSetup& setup, Log& log) {
  resolve::Resolver resolver(setup.sources());
  try {
    return setup.program()->read_first(resolver);
  } catch (...) {
    for (const Diagnostic& warning : resolver.revoke_issued()) log.report(warning);
    throw;
  }
}

WatchPolicy policy_of_exec(WatchSetup& setup) {
  WatchPolicy policy = policy_of(setup);
  policy.follows_changes = policy.program->on_change != Reaction::kNone;
  policy.revokes_replaced = true;
  policy.exit_on_failure.reset();
  return policy;
}

int run_to_end(WatchEngine& engine, const WatchParts& parts) {
  const WatchPlanner& planner = engine.planner();
  int last_signal = 0;
  std::vector<Diagnostic> problems;
  for (engine.act(); !planner.has_ended(); engine.act()) {
    if (!planner.end_cause()) {
      problems = planner.problems();
      if (!planner.is_ready() && !problems.empty()) throw Error::all(std::move(problems));
      parts.log.set_problems(problems);
    }
    for (const exec::ReceivedSignal& signal : engine.wait()) {
      engine.pass_to_program(signal);
      last_signal = signal.number;
    }
  }
  if (engine.program_failure()) std::rethrow_exception(engine.program_failure());
  if (planner.end_cause() != EndCause::kLease) return parts.program->status().value_or(kSignalledStatus + last_signal);
  problems.push_back(stopped_for_lease(planner));
  throw Error::all(std::move(problems));
}

void revoke_all(WatchEngine& engine, const WatchParts& parts) {
  parts.program->kill();
  engine.finish();
  for (Diagnostic& warning : revoke_issues(engine.planner().issues(), engine.setup().sources())) {
    warning.severity = Severity::kWarning;
    parts.log.report(warning);
  }
}

void keep_all(WatchEngine& engine, const WatchParts& parts) {
  engine.finish();
  for (const IssuedAnswer& issue : engine.planner().issues()) {
    engine.vaults().keep_logins();
    if (!issue.answer.lease) continue;
    parts.log.warn_once({.summary = "a value will expire, and nothing will renew it",
                         .detail = fmt::format("{} was issued until {}", sources::describe(issue.reference, issue.site),
                                               resolve::describe_end(*issue.answer.lease))});
  }
}

}  // namespace

int supervise(std::unique_ptr<WatchSetup> setup, const WatchParts& parts, EndedLeases leases) {
  const AnswersKnown first = read_first(*setup, parts.log);
  const WatchPolicy policy = policy_of_exec(*setup);
  WatchEngine engine(std::move(setup), policy, parts, exec::passed_signals());
  engine.tell(first);
  engine.tell_of_tokens();
  // Only a change or a lease brings another reading.
  if (!policy.follows_changes && engine.planner().leases().empty()) {
    engine.setup().forget_keys();
    parts.program->expect_one_offer();
  }
  int status = 0;
  try {
    status = run_to_end(engine, parts);
  } catch (...) {
    revoke_all(engine, parts);
    throw;
  }
  leases == EndedLeases::kKept ? keep_all(engine, parts) : revoke_all(engine, parts);
  return status;
}

}  // namespace inlay::watch
