#include "watch/planner/program_plan.h"

#include <algorithm>

namespace inlay::watch {

void ProgramPlan::take(const OutputsDelivered& event) {
  has_new_values_ = has_new_values_ || event.has_changed_values;
  if (policy_.on_change != Reaction::kNone && (event.has_changed_files || event.has_changed_values))
    schedule_reaction();
}

/// The splay never takes more than a third of what is left of a credential that was replaced.
void ProgramPlan::schedule_reaction() {
  if (phase_ != Phase::kRunning) return;
  const Duration longest = std::clamp<Duration>((deadline_ - clock_.now) / 3, Duration(), policy_.splay);
  if (react_at_ > clock_.now + longest) react_at_ = clock_.now + clock_.between({}, longest);
}

void ProgramPlan::hurry(Time ends) {
  if (ends >= deadline_) return;
  deadline_ = ends;
  if (react_at_ != kNever) schedule_reaction();
}

void ProgramPlan::note_spent(const Reference& reference, Time ends, LeaseHolding holding) {
  if (policy_.on_change != Reaction::kNone) return;
  const Duration left = std::max(ends - clock_.now, Duration());
  // If the program still has an earlier answer, the end of that one counts.
  spent_.try_emplace(reference, SpentLease{ends, ends - std::min(policy_.stop_timeout, left / 3), holding});
}

void ProgramPlan::note_replacement(const Reference& reference, bool has_succeeded) {
  const auto spent = spent_.find(reference);
  if (spent == spent_.end()) return;
  spent->second.is_replaced = spent->second.is_replaced || has_succeeded;
  spent->second.cannot_be_replaced = !spent->second.is_replaced;
}

void ProgramPlan::take(const ProgramToldToEnd& event) {
  ending_until_ = std::max(ending_until_, event.may_survive ? clock_.now + policy_.stop_timeout : kNever);
}

void ProgramPlan::take(const ProgramEnded& /*event*/) {
  phase_ = phase_ == Phase::kRestarting ? Phase::kWaiting : Phase::kEnded;
  kill_at_ = kNever;
}

bool ProgramPlan::has_come(Time time) {
  if (time > clock_.now) due_ = std::min(due_, time);
  return time <= clock_.now;
}

bool ProgramPlan::drop_replaced_leases() {
  const bool held_one = std::ranges::any_of(spent_, [](const auto& spent) {
    return spent.second.is_replaced && spent.second.holding == LeaseHolding::kHeld;
  });
  std::erase_if(spent_, [](const auto& spent) { return spent.second.is_replaced; });
  return held_one;
}

/// A program that is to be stopped uses its lease for as long as it can. Any other runs on while new values cannot be
/// had, until the lease ends.
void ProgramPlan::look_at_leases(const Circumstances& circumstances) {
  const bool stops = policy_.on_expiry == Reaction::kStop;
  if (!stops && circumstances.values_are_current && drop_replaced_leases() && has_new_values_) schedule_reaction();
  for (const auto& [reference, spent] : spent_) {
    if (spent.holding == LeaseHolding::kOffered) continue;
    const bool is_hopeless = spent.cannot_be_replaced || circumstances.values_fail;
    if (stops ? has_come(std::max(spent.stop_at, started_ + kPatience)) : is_hopeless && has_come(spent.ends)) {
      fatal_lease_ = reference;
      must_stop_ = true;
      return;
    }
  }
}

std::optional<ControlProgram> ProgramPlan::react(const Circumstances& circumstances) {
  if (react_at_ == kNever && circumstances.is_settled) deadline_ = kNever;
  if (!has_come(react_at_) || !(circumstances.is_quiet || has_come(react_at_ + kPatience))) return std::nullopt;
  const Reaction reaction = policy_.on_change != Reaction::kNone ? policy_.on_change : policy_.on_expiry;
  if (reaction == Reaction::kSignal) return hand_over(ControlProgram::Step::kReload);
  return begin_stop(Phase::kRestarting, ControlProgram::Step::kStopForRestart);
}

ControlProgram ProgramPlan::hand_over(ControlProgram::Step step) {
  has_new_values_ = false;
  react_at_ = kNever;
  for (auto& [reference, spent] : spent_) spent.holding = LeaseHolding::kHeld;
  if (!spent_.empty()) due_ = std::min(due_, clock_.now + kPatience);
  return {step, deadline_ != kNever};
}

ControlProgram ProgramPlan::begin_stop(Phase phase, ControlProgram::Step step) {
  phase_ = phase;
  kill_at_ = clock_.now + policy_.stop_timeout;
  due_ = kill_at_;
  return {step, deadline_ != kNever};
}

std::optional<ControlProgram> ProgramPlan::plan(const Circumstances& circumstances) {
  due_ = kNever;
  const bool is_ending = !has_ended() && !has_come(ending_until_);
  if (phase_ == Phase::kWaiting) {
    if (must_stop_ || is_ending) phase_ = Phase::kEnded;
    if (has_ended() || !(has_started() || circumstances.may_start)) return std::nullopt;
    if (circumstances.values_are_current) drop_replaced_leases();
    phase_ = Phase::kRunning;
    started_ = clock_.now;
    return hand_over(ControlProgram::Step::kStart);
  }
  if (phase_ == Phase::kRunning) {
    if (!is_ending && !must_stop_) look_at_leases(circumstances);
    if (must_stop_) return begin_stop(Phase::kStopping, ControlProgram::Step::kStop);
    return is_ending ? std::nullopt : react(circumstances);
  }
  if (!has_come(kill_at_)) return std::nullopt;
  kill_at_ = kNever;
  return ControlProgram{ControlProgram::Step::kKill};
}

}  // namespace inlay::watch
