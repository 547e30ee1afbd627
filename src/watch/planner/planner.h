#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "watch/planner/answer_plan.h"
#include "watch/planner/command_plan.h"
#include "watch/planner/input_index.h"
#include "watch/planner/lease_plan.h"
#include "watch/planner/messages.h"
#include "watch/planner/output_plan.h"
#include "watch/planner/program_plan.h"

/// Decides what a watcher renews, reads, renders and runs next. Events and the time go into `WatchPlanner`, and actions
/// come out: nothing here waits, reads a clock or touches the outside world. `messages.h` lists both, and each
/// `*_plan.h` makes one kind of decision.
namespace inlay::watch {

struct WatchPolicy {
  /// Whether there are managed files, or a bundle.
  bool has_files = false;
  std::optional<ProgramPolicy> program;
  /// Whether changes are looked for. If they are not, only the end of a lease has anything read again.
  bool follows_changes = true;
  /// Whether servers are asked to tell of changes, which a mock cannot do.
  bool subscribes = true;
  /// Whether an issue is revoked once the program has let go of it. Otherwise it is left to run out.
  bool revokes_replaced = false;
  Gathering gathering;
  Duration poll{};
  std::optional<Duration> exit_on_failure;
};

/// The configuration was loaded anew. The planner must not be `is_working` then.
struct Reloaded {
  WatchPolicy policy;
  /// The Vault clusters that keep their logins and their leases.
  std::set<std::string> kept_clusters;
};

/// Why a watcher ends.
enum class EndCause {
  kStopSignal,
  kProgram,  ///< The program has ended by itself, or could not be started.
  kLease,    ///< The program had to be stopped, since a lease ends.
  kFailure,  ///< A problem has outlasted `exit_on_failure`.
};

class WatchPlanner {
 public:
  WatchPlanner(const WatchPolicy& policy, uint64_t seed, Time now);
  WatchPlanner(const WatchPlanner&) = delete;
  WatchPlanner& operator=(const WatchPlanner&) = delete;

  /// Takes an event of `messages.h`. Call `plan` afterwards.
  template <typename Event>
  void take(const Event& event, Time now) {
    clock_.now = now;
    on(event);
  }

  /// Gives what is to be begun now. The actions run side by side, and none waits for another.
  WatchActions plan(Time now);
  /// When `plan` is next due, unless an event comes first.
  Time due() const;

  const AnswerPlan& answers() const { return answers_; }
  const LeasePlan& leases() const { return leases_; }
  const InputIndex& inputs() const { return inputs_; }
  /// Gives the issues that are in use, and those that were replaced and are yet to be revoked.
  std::vector<IssuedAnswer> issues() const;

  /// Whether every file has been in place, with its `on_change` done and the program started.
  bool is_ready() const { return is_ready_; }
  /// Whether an output is being rendered or delivered.
  bool is_working() const { return outputs_.is_working(); }
  /// Whether all changes that were seen have got as far as they can.
  bool is_settled() const { return !outputs_.any_on_its_way() && !outputs_.is_gathering(); }
  /// When the first lease, certificate or bundle ends.
  Time first_expiry() const { return std::min(leases_.first_lease_end(), outputs_.first_expiry()); }
  std::vector<Diagnostic> problems() const;

  /// The cause is set from the moment at which the watcher begins to stop.
  const std::optional<EndCause>& end_cause() const { return end_cause_; }
  /// The call that took the lease of `EndCause::kLease`.
  const Range& fatal_lease() const { return fatal_lease_; }
  bool has_ended() const { return has_ended_; }

 private:
  void on(const AnswersKnown& event);
  void on(const AnswersRead& event);
  void on(const ChangesHeard& event);
  void on(const Subscribed& event) { answers_.take(event); }
  void on(const CoverageChanged& event) { answers_.take(event); }
  void on(const ServerAway& event) { answers_.take(event); }
  void on(const QueryLost& event) { answers_.take(event); }
  void on(const RawViewsUsed& event);
  void on(const TokenSeen& event);
  void on(const TokenTended& event) { leases_.take(event); }
  void on(const LeaseRenewed& event);
  void on(const PathsChanged& event);
  void on(const OutputsRendered& event) { outputs_.take(event); }
  void on(const OutputsDelivered& event);
  void on(const ManagedFileTouched& /*event*/) { owes_inspection_ = owes_inspection_.value_or(InspectFiles()); }
  void on(const FilesInspected& event);
  void on(const CommandEnded& event);
  void on(const ProgramEnded& event);
  void on(const ProgramToldToEnd& event) { program_.take(event); }
  void on(const StopRequested& /*event*/) { begin_stop(EndCause::kStopSignal); }
  void on(const Reloaded& event);

  void adopt(const WatchPolicy& policy);
  /// `token` is the number of the cluster's Vault token when the result was asked for.
  void store(const Reference& reference, const resolve::Result& result, uint64_t token);
  void retire(const Reference& reference, const Site& site, const resolve::SourceAnswer* answer);
  void forget(const Reference& reference);
  void set_program_issues(ReferenceSet issues);
  /// Treats an issue that the program still has, and that nothing will replace, as a lease that can go no further.
  void withdraw_from_program(const Reference& reference);
  void owe_save();
  void begin_stop(EndCause cause);

  void plan_leases(WatchActions& actions);
  void plan_upkeep(WatchActions& actions);
  void plan_program(WatchActions& actions);
  void plan_end();
  bool replaces_leases() const { return policy_.follows_changes || policy_.program->on_expiry != Reaction::kStop; }
  bool may_end() const { return end_cause_ && (!policy_.program || program_.has_ended()); }

  WatchPolicy policy_;
  PlanClock clock_;
  AnswerPlan answers_{clock_};
  LeasePlan leases_{clock_};
  InputIndex inputs_{answers_};
  OutputPlan outputs_{clock_, answers_, inputs_};
  CommandPlan commands_{clock_, outputs_};
  ProgramPlan program_{clock_};

  /// For each reading under way, the number of its cluster's Vault token when it began.
  std::map<uint64_t, uint64_t> tokens_of_readings_;
  /// The issues among the values that the running program was given. They are renewed even if no output uses them.
  ReferenceSet program_issues_;
  /// The issues among the values that the program gets at its next start or signal.
  ReferenceSet offered_issues_;
  /// Old files and values may hold these, so they are renewed until every output of the new configuration is in place.
  ReferenceSet issues_before_reload_;
  /// The issues that were replaced since the program last got its values, and those that it had before that.
  std::vector<IssuedAnswer> retired_;
  std::vector<IssuedAnswer> handed_back_;

  Time next_poll_ = kNever;
  Time next_save_ = kNever;
  std::optional<InspectFiles> owes_inspection_;
  /// The time is `kNever` while an inspection is under way.
  Time next_inspection_;

  bool is_ready_ = false;
  Time gives_up_at_ = kNever;
  std::optional<EndCause> end_cause_;
  Range fatal_lease_;
  Time ends_by_ = kNever;
  bool has_ended_ = false;
};

}  // namespace inlay::watch
