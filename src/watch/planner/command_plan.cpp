#include "watch/planner/command_plan.h"

#include <algorithm>

namespace inlay::watch {

void CommandPlan::owe(std::span<const OwedCommand> commands, bool is_first) {
  for (const auto& [argv, rank] : commands) {
    Debt& debt = debts_[argv];
    const std::pair order(starts_, rank);
    debt.order = debt.since == kNever ? order : std::min(debt.order, order);
    if (debt.since == kNever || debt.failure) debt.since = clock_.now;
    debt.not_before = clock_.now;
    debt.owes_first = debt.owes_first || is_first;
  }
}

void CommandPlan::take(const CommandEnded& event) {
  if (event.argv == last_started_) next_start_ = clock_.now;
  Debt& debt = debts_.at(event.argv);
  const bool ran_first = std::exchange(debt.runs_first, false);
  debt.is_running = false;
  debt.failure = event.failure;
  if (!event.failure) {
    if (debt.since == kNever) debts_.erase(event.argv);
    return;
  }
  debt.owes_first = debt.owes_first || ran_first;
  if (debt.since != kNever) return;
  debt.order.first = starts_;
  debt.since = clock_.now;
  debt.not_before = debt.retries.next(clock_);
}

/// A command is to run once, after all the files of a burst. At the start, its order among the others counts too.
bool CommandPlan::awaits_files(const files::Argv& argv, const Debt& debt, bool is_starting) const {
  const bool is_patient = clock_.now < debt.since + kPatience;
  if (!is_patient && !is_starting) return false;
  return outputs_.any_on_its_way([&](const OutputSpec& output, bool is_first_try) {
    const bool is_awaited_at_start = is_starting && is_first_try;
    return output.on_change == argv ? is_patient || is_awaited_at_start : is_patient && is_awaited_at_start;
  });
}

void CommandPlan::plan(bool is_starting, WatchActions& actions) {
  if (clock_.now < next_start_) return;
  auto next = debts_.end();
  for (auto one = debts_.begin(); one != debts_.end(); ++one) {
    const Debt& debt = one->second;
    if (debt.since == kNever || debt.is_running || clock_.now < debt.not_before) continue;
    if ((next == debts_.end() || debt.order < next->second.order) && !awaits_files(one->first, debt, is_starting))
      next = one;
  }
  if (next == debts_.end()) return;
  auto& [argv, debt] = *next;
  debt.since = kNever;
  debt.is_running = true;
  debt.runs_first = std::exchange(debt.owes_first, false);
  ++starts_;
  last_started_ = argv;
  next_start_ = clock_.now + kPatience;
  actions.emplace_back(RunCommand{argv});
}

Time CommandPlan::due() const {
  Time due = kNever;
  for (const auto& [argv, debt] : debts_) {
    if (debt.since == kNever || debt.is_running) continue;
    for (const Time time : {next_start_, debt.not_before, debt.since + kPatience}) {
      if (time > clock_.now) due = std::min(due, time);
    }
  }
  return due;
}

bool CommandPlan::is_busy() const {
  return std::ranges::any_of(debts_, [](const auto& one) { return !one.second.failure; });
}

bool CommandPlan::first_have_ended() const {
  return std::ranges::all_of(
      debts_, [](const auto& one) { return one.second.failure || !(one.second.owes_first || one.second.runs_first); });
}

bool CommandPlan::first_have_succeeded() const {
  return std::ranges::none_of(debts_, [](const auto& one) { return one.second.owes_first || one.second.runs_first; });
}

std::vector<Diagnostic> CommandPlan::problems() const {
  std::vector<Diagnostic> found;
  for (const auto& [argv, debt] : debts_) {
    if (debt.failure) found.push_back(*debt.failure);
  }
  return found;
}

}  // namespace inlay::watch
