#pragma once
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "watch/planner/messages.h"
#include "watch/planner/output_plan.h"

namespace inlay::watch {

/// Decides when each `on_change` runs. Commands start in the order of their files, each when the one before has ended
/// or has run for `kPatience`. None runs beside itself, and one that fails is run until it succeeds.
class CommandPlan {
 public:
  CommandPlan(PlanClock& clock, const OutputPlan& outputs) : clock_(clock), outputs_(outputs) {}

  /// `is_first` says that the commands are for files which are in place for the first time.
  void owe(std::span<const OwedCommand> commands, bool is_first);
  void take(const CommandEnded& event);

  /// While the watcher `is_starting`, a command waits however long the first try of one of its files takes.
  void plan(bool is_starting, WatchActions& actions);
  Time due() const;

  /// Whether a command that has not failed is owed or runs.
  bool is_busy() const;
  /// Whether each first command has ended once, and whether each has succeeded.
  bool first_have_ended() const;
  bool first_have_succeeded() const;
  std::vector<Diagnostic> problems() const;

 private:
  struct Debt {
    /// Commands that became owed between the same two starts go by their ranks.
    std::pair<uint64_t, size_t> order;
    /// When it became owed, or `kNever` if no further run is.
    Time since = kNever;
    Time not_before;
    bool is_running = false;
    /// Whether the run that is owed, and the one under way, are for a file's first placing.
    bool owes_first = false;
    bool runs_first = false;
    Retries retries;
    std::optional<Diagnostic> failure;
  };

  bool awaits_files(const files::Argv& argv, const Debt& debt, bool is_starting) const;

  PlanClock& clock_;
  const OutputPlan& outputs_;
  std::map<files::Argv, Debt> debts_;
  uint64_t starts_ = 0;
  files::Argv last_started_;
  Time next_start_;
};

}  // namespace inlay::watch
