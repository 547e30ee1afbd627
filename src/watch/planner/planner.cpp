#include "watch/planner/planner.h"

#include <algorithm>

#include "sources/vault/vault.h"

namespace inlay::watch {
namespace {

/// A change that a crash may forget waits this long to be saved, since a save writes the records of all files.
constexpr std::chrono::seconds kSaveDelay(5);
/// This pause keeps a file that its program rewrites at once from being mended without rest.
constexpr std::chrono::milliseconds kPauseBetweenInspections(250);
/// At the end, an issue that is under way gets this long to arrive, so that it can be revoked.
constexpr std::chrono::seconds kLastWaitForIssues(3);

void append(std::vector<Diagnostic>& all, const std::vector<Diagnostic>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace

WatchPlanner::WatchPlanner(const WatchPolicy& policy, uint64_t seed, Time now) : clock_(seed) {
  clock_.now = now;
  adopt(policy);
}

void WatchPlanner::adopt(const WatchPolicy& policy) {
  policy_ = policy;
  outputs_.set_gathering(policy.gathering);
  if (policy.has_files) outputs_.add({.name = kRootOutput, .lane = kRootOutput});
  if (policy.program) {
    outputs_.add({.name = kProgramOutput, .lane = kProgramOutput});
    program_.set_policy(*policy.program);
  }
  if (policy.follows_changes) next_poll_ = clock_.now + clock_.between(policy.poll / 2, policy.poll);
}

void WatchPlanner::on(const Reloaded& event) {
  outputs_.remove_all();
  std::vector<Reference> outdated;
  for (const auto& [reference, held] : answers_.all()) {
    if (reference.effect == Effect::kRead || !event.kept_clusters.contains(reference.cluster))
      outdated.push_back(reference);
  }
  for (const Reference& reference : outdated) forget(reference);
  for (const auto& [reference, held] : answers_.all()) {
    if (held.answer() != nullptr) issues_before_reload_.insert(reference);
  }
  leases_.keep_tokens_of(event.kept_clusters);
  adopt(event.policy);
}

void WatchPlanner::store(const Reference& reference, const resolve::Result& result, uint64_t token) {
  const HeldAnswer& held = answers_.find(reference)->second;
  const bool is_first = !held.result;
  const Time old_end = leases_.end_of(reference);
  const auto* answer = std::get_if<resolve::SourceAnswer>(&result);
  std::optional<resolve::Lease> lease = answer != nullptr ? answer->lease : std::nullopt;
  // A token with no end is still replaced by the next one.
  if (answer != nullptr && sources::is_own_token(reference)) lease = {.ends = kNever, .bound_to_token = true};
  if (!is_outage(result)) {
    retire(reference, held.site, held.answer());
    lease ? leases_.track(reference, *lease, token) : leases_.forget(reference);
  }
  program_.note_replacement(reference, !is_outage(result));
  if (!answers_.store(reference, result)) return;
  program_.hurry(old_end);
  // A credential cannot wait for other changes.
  outputs_.note_change(reference, is_first || lease ? OutputPlan::Urgency::kAtOnce : OutputPlan::Urgency::kGathered);
}

void WatchPlanner::retire(const Reference& reference, const Site& site, const resolve::SourceAnswer* answer) {
  if (policy_.revokes_replaced && reference.effect == Effect::kIssue && answer != nullptr) {
    retired_.push_back({reference, site, *answer});
  }
}

void WatchPlanner::forget(const Reference& reference) {
  if (const auto* held = answers_.find(reference)) retire(held->first, held->second.site, held->second.answer());
  withdraw_from_program(reference);
  program_.note_replacement(reference, true);
  leases_.forget(reference);
  answers_.forget(reference);
}

void WatchPlanner::set_program_issues(ReferenceSet issues) {
  for (const Reference& reference : std::exchange(program_issues_, std::move(issues))) inputs_.check_use(reference);
}

void WatchPlanner::withdraw_from_program(const Reference& reference) {
  const Time ends = leases_.end_of(reference);
  if (ends == kNever || program_issues_.erase(reference) == 0) return;
  inputs_.check_use(reference);
  program_.note_spent(reference, ends, LeaseHolding::kHeld);
  program_.note_replacement(reference, true);
  program_.hurry(ends);
}

void WatchPlanner::on(const AnswersKnown& event) {
  for (const auto& [reference, result] : event.results) {
    answers_.use(reference, {});
    store(reference, result, 0);
  }
}

void WatchPlanner::on(const AnswersRead& event) {
  const std::vector<Reference>& references = event.asked.references;
  const uint64_t token = tokens_of_readings_.extract(event.asked.serial).mapped();
  const std::vector<size_t> in_use = answers_.finish(event.asked);
  for (const size_t i : in_use) store(references[i], event.results.at(i), token);
  // An issue is read alone. One that fell out of use on its way is hidden, since nothing tells how its path was made.
  if (in_use.empty()) {
    retire(references.front(), {.arguments = Mark(Secrecy::kSecret, "a call that is no longer made")},
           std::get_if<resolve::SourceAnswer>(&event.results.front()));
  }
}

void WatchPlanner::on(const ChangesHeard& event) {
  for (const PossibleChange& change : event.changes) {
    if (answers_.accept(change, event.asked)) store(change.reference, resolve::SourceAnswer{*change.value}, 0);
  }
}

void WatchPlanner::on(const RawViewsUsed& event) {
  for (const Reference& reference : event.references) answers_.use_raw_view(reference);
}

void WatchPlanner::on(const TokenSeen& event) {
  // A program that has read all that it will needs the token only for its leases.
  if (!policy_.follows_changes && leases_.empty()) return;
  if (leases_.take(event)) answers_.retry_in_vault(event.client);
}

void WatchPlanner::on(const LeaseRenewed& event) {
  if (leases_.take(event) && !replaces_leases()) program_.note_renewed(event.asked.reference);
}

void WatchPlanner::on(const PathsChanged& event) {
  for (const std::string& path : event.paths) {
    answers_.read_local_file(path);
    outputs_.note_change(path);
  }
}

void WatchPlanner::on(const OutputsDelivered& event) {
  const bool is_first = outputs_.take(event);
  const auto is_offer = [](const OutputResult& one) { return one.name == kProgramOutput && one.is_complete(); };
  if (std::ranges::any_of(event.results, is_offer)) offered_issues_ = inputs_.issues_of(kProgramOutput);
  commands_.owe(event.commands, is_first);
  program_.take(event);
  owe_save();
}

void WatchPlanner::on(const FilesInspected& event) {
  next_inspection_ = clock_.now + kPauseBetweenInspections;
  commands_.owe(event.commands, false);
}

void WatchPlanner::on(const CommandEnded& event) {
  commands_.take(event);
  owe_save();
}

void WatchPlanner::on(const ProgramEnded& event) {
  program_.take(event);
  set_program_issues({});
}

void WatchPlanner::owe_save() {
  if (policy_.has_files) next_save_ = std::min(next_save_, clock_.now + kSaveDelay);
}

void WatchPlanner::begin_stop(EndCause cause) {
  if (!end_cause_) end_cause_ = cause;
  program_.stop();
}

void WatchPlanner::plan_leases(WatchActions& actions) {
  const std::vector<LeasePlan::Spent> spent = leases_.plan(actions);
  for (const auto& [reference, expiry] : spent) {
    const InputIndex::Users& users = inputs_.users_of(reference);
    if (!users.contains(kProgramOutput)) {
      withdraw_from_program(reference);
    } else {
      const bool is_held = reference.effect != Effect::kIssue || program_issues_.contains(reference);
      program_.note_spent(reference, expiry.ends, is_held ? LeaseHolding::kHeld : LeaseHolding::kOffered);
    }
    if (users.empty() && !outputs_.is_working()) {
      forget(reference);
    } else if (replaces_leases()) {
      answers_.read(reference, expiry);
    }
  }
  if (!spent.empty() && replaces_leases() && !policy_.follows_changes) answers_.read_all_again();
}

void WatchPlanner::plan_upkeep(WatchActions& actions) {
  if (next_poll_ <= clock_.now) {
    next_poll_ = clock_.now + clock_.between(policy_.poll * 3 / 4, policy_.poll);
    answers_.poll();
    actions.emplace_back(LookAtPaths());
    actions.emplace_back(LookAtTokens());
    if (policy_.has_files) owes_inspection_ = InspectFiles{.is_for_all = true};
  }
  if (owes_inspection_ && next_inspection_ <= clock_.now) {
    next_inspection_ = kNever;
    actions.emplace_back(*std::exchange(owes_inspection_, std::nullopt));
  }
  if (next_save_ <= clock_.now) {
    next_save_ = kNever;
    actions.emplace_back(SaveState());
  }
  // An output that is on its way may be about to use what another has let go of.
  if (outputs_.any_on_its_way()) return;
  if (outputs_.all_are_placed()) {
    for (const Reference& reference : std::exchange(issues_before_reload_, {})) inputs_.check_use(reference);
  }
  for (const Reference& reference : inputs_.take_unused()) {
    if (!program_issues_.contains(reference) && !issues_before_reload_.contains(reference)) forget(reference);
  }
  if (!policy_.follows_changes) return;
  if (auto paths = inputs_.take_new_paths()) actions.emplace_back(WatchPaths{*std::move(paths)});
}

void WatchPlanner::plan_program(WatchActions& actions) {
  const ProgramPlan::Circumstances circumstances{
      .may_start = !program_.has_started() && outputs_.all_are_placed() && commands_.first_have_ended() &&
                   leases_.ended().empty(),
      .is_settled = is_settled(),
      .is_quiet = is_settled() && !commands_.is_busy() && (policy_.follows_changes || !answers_.is_reading()),
      .values_are_current = outputs_.is_current(kProgramOutput),
      .values_fail = outputs_.is_failing(kProgramOutput)};
  const std::optional<ControlProgram> control = program_.plan(circumstances);
  if (!end_cause_ && program_.fatal_lease()) {
    if (const auto* held = answers_.find(*program_.fatal_lease())) fatal_lease_ = held->second.site.where;
    begin_stop(EndCause::kLease);
  }
  if (program_.has_ended()) begin_stop(EndCause::kProgram);
  if (!control) return;
  actions.emplace_back(*control);

  const bool starts = control->step == ControlProgram::Step::kStart;
  if (!starts && control->step != ControlProgram::Step::kReload) return;
  set_program_issues(offered_issues_);
  if (!circumstances.values_are_current) return;
  // A program that is signalled takes a while to change over, so its old issues stay until the next time.
  std::vector<IssuedAnswer> ending = std::exchange(handed_back_, std::exchange(retired_, {}));
  if (starts) std::ranges::move(std::exchange(handed_back_, {}), std::back_inserter(ending));
  if (!ending.empty()) actions.emplace_back(RevokeIssues{std::move(ending)});
}

void WatchPlanner::plan_end() {
  if (!may_end()) return;
  ends_by_ = std::min(ends_by_, clock_.now + kLastWaitForIssues);
  has_ended_ = !answers_.is_issuing() || ends_by_ <= clock_.now;
}

WatchActions WatchPlanner::plan(Time now) {
  clock_.now = now;
  WatchActions actions;
  if (policy_.exit_on_failure && !end_cause_) {
    gives_up_at_ = problems().empty() ? kNever : std::min(gives_up_at_, now + *policy_.exit_on_failure);
    if (gives_up_at_ <= now) begin_stop(EndCause::kFailure);
  }
  // While the program stops it still needs its leases and its files.
  if (!may_end()) {
    plan_leases(actions);
    outputs_.plan(actions);
    plan_upkeep(actions);
    answers_.plan_readings(actions);
    if (policy_.follows_changes && policy_.subscribes) answers_.plan_subscriptions(actions);
    commands_.plan(!is_ready_, actions);
    if (policy_.program) plan_program(actions);
  }
  for (const WatchAction& action : actions) {
    const auto* reading = std::get_if<ReadAnswers>(&action);
    if (reading != nullptr)
      tokens_of_readings_[reading->serial] = leases_.token_number(reading->references.front().cluster);
  }
  is_ready_ = is_ready_ || (outputs_.all_are_placed() && commands_.first_have_succeeded() &&
                            (!policy_.program || program_.has_started()));
  plan_end();
  return actions;
}

Time WatchPlanner::due() const {
  if (may_end()) return ends_by_;
  const bool may_give_up = policy_.exit_on_failure && !end_cause_;
  return std::min({answers_.due(), leases_.due(), outputs_.due(), commands_.due(), program_.due(), next_poll_,
                   next_save_, owes_inspection_ ? next_inspection_ : kNever, may_give_up ? gives_up_at_ : kNever});
}

std::vector<IssuedAnswer> WatchPlanner::issues() const {
  std::vector<IssuedAnswer> all = handed_back_;
  all.insert(all.end(), retired_.begin(), retired_.end());
  for (const auto& [reference, held] : answers_.all()) {
    if (reference.effect == Effect::kIssue && held.answer() != nullptr)
      all.push_back({reference, held.site, *held.answer()});
  }
  return all;
}

std::vector<Diagnostic> WatchPlanner::problems() const {
  std::vector<Diagnostic> all = outputs_.problems();
  append(all, commands_.problems());
  append(all, leases_.problems());
  append(all, answers_.problems());
  for (const Reference& reference : leases_.ended()) {
    all.push_back({.summary = "a credential has ended, and Vault has not replaced it",
                   .where = answers_.find(reference)->second.site.where,
                   .hint = "check that Vault answers; inlay keeps asking for a new one"});
  }
  return all;
}

}  // namespace inlay::watch
