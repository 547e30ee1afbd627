#pragma once
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/turn.h"
#include "sources/vault/vault.h"
#include "watch/clock.h"
#include "watch/init_system.h"
#include "watch/local_files.h"
#include "watch/planner/planner.h"
#include "watch/queries.h"
#include "watch/watch.h"
#include "watch/workers.h"

namespace inlay::watch {

/// Gives the policy that follows from a setup, for a watcher that follows changes.
WatchPolicy policy_of(WatchSetup& setup);

/// The error for `EndCause::kLease`.
Diagnostic stopped_for_lease(const WatchPlanner& planner);

/// Carries out the planner's actions, and tells it what happens. Whatever may have to wait is a job on another thread,
/// so the thread that makes this object waits only in `wait`. It has the turn at all other times.
class WatchEngine {
 public:
  WatchEngine(std::shared_ptr<WatchSetup> setup, const WatchPolicy& policy, const WatchParts& parts,
              const sigset_t& signals);
  WatchEngine(const WatchEngine&) = delete;
  WatchEngine& operator=(const WatchEngine&) = delete;
  ~WatchEngine() { finish(); }

  const WatchPlanner& planner() const { return planner_; }
  WatchSetup& setup() const { return *loaded_->setup; }
  sources::VaultClients& vaults() const { return setup().services().shared<sources::VaultClients>(); }
  ForwardClock& clock() { return clock_; }
  size_t queries() const { return queries_.size(); }
  size_t renders() const { return renders_; }
  /// Why the program could not be started or reloaded, or null.
  const std::exception_ptr& program_failure() const { return program_failure_; }

  template <typename Event>
  void tell(const Event& event) {
    planner_.take(event, clock_.now());
  }
  /// Tells the planner how the Vault clients stand.
  void tell_of_tokens();
  void start_job(Workers::Job job) { workers_.start(std::move(job)); }
  /// Goes on with another setup. The planner must not be `is_working`.
  void replace_setup(std::shared_ptr<WatchSetup> setup, std::set<std::string> kept_clusters);

  /// Begins all that is due.
  void act();
  /// Sleeps until there is news, the planner is due, or `latest` has come. Gives the signals that have arrived.
  std::vector<exec::ReceivedSignal> wait(Time latest = kNever);
  void pass_to_program(const exec::ReceivedSignal& signal);
  /// Has the watcher stop. Unless the program has a stop signal of its own, it is passed `signal`.
  void stop(const exec::ReceivedSignal& signal);
  /// Breaks all requests off, and waits for the commands that run.
  void finish() { workers_.finish(); }

 private:
  /// A job shares this, so that it may outlast a reload.
  struct Loaded {
    std::shared_ptr<WatchSetup> setup;
    QueryClients query_clients;
  };

  void begin(ReadAnswers& action);
  void begin(Subscribe& action);
  void begin(RenewLease& action);
  void begin(RevokeIssues& action);
  void begin(LookAtTokens& /*action*/) { tell_of_tokens(); }
  void begin(TendToken& action);
  void begin(RenderOutputs& action);
  void begin(DeliverOutputs& action);
  void begin(WatchPaths& action) { local_files_.keep_only(action.paths); }
  void begin(LookAtPaths& /*action*/) { tell(PathsChanged{local_files_.look()}); }
  void begin(InspectFiles& action);
  void begin(SaveState& action);
  void begin(RunCommand& action);
  void begin(ControlProgram& action);

  RenderRun make_run() { return {planner_, clock_, follows_changes_ ? &local_files_ : nullptr}; }
  void reap_program();

  const Turn turn_;
  WatchParts parts_;
  bool follows_changes_;
  Signals signals_;
  ForwardClock clock_;
  WatchPlanner planner_;
  std::shared_ptr<Loaded> loaded_;
  LocalFiles local_files_;
  std::optional<exec::ReceivedSignal> stop_signal_;
  std::exception_ptr program_failure_;
  size_t renders_ = 0;
  Workers workers_;
  Queries queries_;
};

}  // namespace inlay::watch
