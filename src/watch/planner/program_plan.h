#pragma once
#include <map>
#include <optional>
#include <vector>

#include "watch/planner/messages.h"

namespace inlay::watch {

/// What becomes of the program after a change, or at the end of a lease.
enum class Reaction { kNone, kRestart, kSignal, kStop };

/// Whether the program has a lease, or would get it only with its next start or signal.
enum class LeaseHolding { kOffered, kHeld };

struct ProgramPolicy {
  /// With any but `kNone`, the end of a lease counts as a change, and `on_expiry` does not matter.
  Reaction on_change = Reaction::kNone;
  Reaction on_expiry = Reaction::kStop;
  /// The longest of the random waits before a reaction.
  Duration splay{};
  Duration stop_timeout{};
};

/// Decides when the program is started, signalled, restarted and stopped.
class ProgramPlan {
 public:
  /// What the rest of the planner knows.
  struct Circumstances {
    bool may_start = false;
    /// Whether no change is still on its way to an output, and whether no `on_change` is at work either.
    bool is_settled = false;
    bool is_quiet = false;
    /// Whether the values last delivered follow from the present answers, and whether they cannot be made.
    bool values_are_current = false;
    bool values_fail = false;
  };

  explicit ProgramPlan(PlanClock& clock) : clock_(clock) {}

  void set_policy(const ProgramPolicy& policy) { policy_ = policy; }

  void take(const OutputsDelivered& event);
  /// A lease among the program's values can be renewed no further.
  void note_spent(const Reference& reference, Time ends, LeaseHolding holding);
  /// A try to replace a lease has ended.
  void note_replacement(const Reference& reference, bool has_succeeded);
  void note_renewed(const Reference& reference) { spent_.erase(reference); }
  /// A credential that the program may use is no longer renewed, and ends at this time.
  void hurry(Time ends);

  /// Has the program stopped for good.
  void stop() { must_stop_ = true; }
  void take(const ProgramToldToEnd& event);
  void take(const ProgramEnded& event);

  std::optional<ControlProgram> plan(const Circumstances& circumstances);
  Time due() const { return due_; }

  bool has_started() const { return started_ != kNever; }
  bool has_ended() const { return phase_ == Phase::kEnded; }
  /// The lease for whose end the program was stopped, if there is one.
  const std::optional<Reference>& fatal_lease() const { return fatal_lease_; }

 private:
  enum class Phase { kWaiting, kRunning, kRestarting, kStopping, kEnded };

  struct SpentLease {
    Time ends;
    /// When a program that is to be stopped needs the rest of the lease for that.
    Time stop_at;
    LeaseHolding holding;
    bool is_replaced = false;
    bool cannot_be_replaced = false;
  };

  /// Gives whether `time` has come. If it has not, the next call of `plan` is due by then.
  bool has_come(Time time);
  void schedule_reaction();
  /// Gives whether the program held one of them.
  bool drop_replaced_leases();
  void look_at_leases(const Circumstances& circumstances);
  std::optional<ControlProgram> react(const Circumstances& circumstances);
  ControlProgram hand_over(ControlProgram::Step step);
  ControlProgram begin_stop(Phase phase, ControlProgram::Step step);

  PlanClock& clock_;
  ProgramPolicy policy_;
  Phase phase_ = Phase::kWaiting;
  bool must_stop_ = false;
  /// Until then the program is taken to be ending by itself, and is left alone.
  Time ending_until_;
  /// Whether the values differ from those that the program has.
  bool has_new_values_ = false;
  std::map<Reference, SpentLease, ByAnswer> spent_;
  std::optional<Reference> fatal_lease_;
  Time started_ = kNever;
  Time react_at_ = kNever;
  Time deadline_ = kNever;
  Time kill_at_ = kNever;
  Time due_ = kNever;
};

}  // namespace inlay::watch
