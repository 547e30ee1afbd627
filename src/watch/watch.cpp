#include "watch/watch.h"

#include <array>

#include "sources/vault/vault.h"
#include "watch/init_system.h"
#include "watch/local_files.h"
#include "watch/log.h"
#include "watch/queries.h"
#include "watch/status.h"

namespace inlay::watch {
namespace {

/// All that a reload replaces.
struct LoadedSetup {
  explicit LoadedSetup(std::unique_ptr<WatchSetup> made)
      : setup(std::move(made)),
        answers(std::make_shared<Answers>(setup->answer_sources())),
        planner(setup->answer_sources().services) {}

  sources::VaultClients& vaults() const { return setup->answer_sources().services.shared<sources::VaultClients>(); }

  std::unique_ptr<WatchSetup> setup;
  std::shared_ptr<Answers> answers;
  QueryPlanner planner;
};

/// Changes that wait until no more follow, so that one update serves them all.
struct GatheredChanges {
  Changes changes;
  Time first;
  Time last;

  void add(Changes more) {
    if (more.empty()) return;
    last = TimerClock::now();
    if (changes.empty()) first = last;
    changes.references.merge(more.references);
    changes.paths.merge(more.paths);
  }

  Time due(const config::WatchSettings& settings) const {
    return changes.empty() ? kNever : std::min(last + settings.gather, first + settings.gather_max);
  }
};

/// The loop of `watch`. One thread owns all of this, and does one thing at a time.
class Watcher {
 public:
  Watcher(std::unique_ptr<WatchSetup> setup, FileTarget& target)
      : target_(target), log_(target.log), queries_(log_), present_(std::make_unique<LoadedSetup>(std::move(setup))) {
    if (settings().listen.empty()) return;
    const std::string address = server_.emplace(settings().listen).address();
    log_.say({"listening", "serving /health and /metrics at " + address, {{"address", Value::text(address)}}});
  }

  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  /// After a fault the state still vouches for the files' credentials, so they must stay valid.
  ~Watcher() {
    if (std::uncaught_exceptions() > 0) present_->vaults().keep_logins();
  }

  void run(const std::function<std::unique_ptr<WatchSetup>()>& load) {
    next_poll_ = TimerClock::now() + settings().poll;
    for (Signals::Received received; !received.stop; received = signals_.take()) {
      if (received.reload) reload(load);
      if (std::min(state_.due, gathered_.due(settings())) <= TimerClock::now()) update();
      gathered_.add({answers().maintain()});
      publish();
      wait();
      if (next_poll_ <= TimerClock::now()) poll();
    }
    stop();
  }

 private:
  const config::WatchSettings& settings() const { return present_->setup->settings(); }
  WatchTask& task() const { return present_->setup->task(); }
  Answers& answers() const { return *present_->answers; }

  void update() {
    Changes changes = std::exchange(gathered_, {}).changes;
    std::vector<Reference> encrypted = changes.paths.empty() ? std::vector<Reference>() : answers().references();
    std::erase_if(encrypted,
                  [&](const Reference& one) { return !is_local_file(one) || !changes.paths.contains(one.path); });
    changes.references.merge(answers().refresh(encrypted));

    RenderRun run(present_->answers, local_files_);
    task().update(changes, run);
    state_ = task().state();
    const files::Inputs inputs = task().inputs();
    local_files_.keep_only(inputs.paths);
    if (answers().keep_only(inputs.references)) plan_queries();
  }

  void plan_queries() {
    if (present_->setup->answer_sources().mocked) return;
    queries_.keep_open(present_->planner.plan(answers().references()), settings().max_queries);
  }

  void wait() {
    const Time deadline = std::min({state_.due, gathered_.due(settings()), answers().next_due(), next_poll_});
    const OpenQueries::Result news =
        queries_.wait(std::array{signals_.descriptor(), local_files_.descriptor()}, deadline, answers());
    gathered_.add({answers().settle(news.changes), local_files_.take_changes()});
    if (news.wants_new_queries) {
      present_->planner.forget_credentials();
      plan_queries();
    }
  }

  /// Reads all that nothing else would tell of.
  void poll() {
    std::vector<Reference> polled = answers().references();
    std::erase_if(polled, [&](const Reference& reference) {
      return reference.effect == Effect::kIssue || sources::kind_of(reference).is_local() || queries_.covers(reference);
    });
    gathered_.add({answers().refresh(polled), local_files_.look()});
    plan_queries();  // A query that could not be made before, for want of a token file, may be now.
    next_poll_ = TimerClock::now() + settings().poll;
  }

  void reload(const std::function<std::unique_ptr<WatchSetup>()>& load) {
    if (status_.ready) systemd_.reloading();
    try {
      replace_by(std::make_unique<LoadedSetup>(load()));
      status_.configuration_loaded = true;
      log_.say({"reloaded", "reloaded the configuration"});
      update();
    } catch (const Error& error) {
      status_.configuration_loaded = false;
      ++refused_reloads_;
      for (const Diagnostic& diagnostic : error.diagnostics()) log_.report(diagnostic);
      log_.say({.name = "reload_refused", .message = "the old configuration stays in use", .level = LogLevel::kError});
    }
    if (status_.ready) systemd_.ready();
  }

  /// Logins and leases carry over, where their cluster's settings are the same.
  void replace_by(std::unique_ptr<LoadedSetup> next) {
    next->answers->inherit(answers(), next->vaults().adopt(present_->vaults()));
    try {
      RenderRun run(next->answers, local_files_);
      // A configuration that has never worked is not worth keeping.
      if (status_.ready) next->setup->task().dry_run(run);
    } catch (const Error&) {
      present_->vaults().adopt(next->vaults());
      throw;
    }
    if (next->setup->settings().listen != settings().listen) {
      log_.warn_once(
          {.summary = "a new listen address takes effect only at a restart", .hint = "restart inlay to move it"});
    }
    present_->vaults().keep_logins();  // Files hold the leases of the clients that are left, until they are replaced.
    present_ = std::move(next);
    next_poll_ = TimerClock::now() + settings().poll;
  }

  void publish() {
    std::vector<Diagnostic> problems = state_.problems;
    for (Diagnostic& problem : answers().problems()) problems.push_back(std::move(problem));
    // What has come back is not well until the files have it.
    if (!problems.empty() || gathered_.changes.empty()) status_.problems = log_.set_problems(problems);
    const bool became_ready = !status_.ready && state_.problems.empty();
    status_.ready = status_.ready || became_ready;
    if (status_.is_healthy()) status_.last_success = files::now();
    if (server_) server_->publish(with_figures(status_));
    systemd_.set_status(problems.empty() ? "ok" : std::string(problems.front().summary.view()));
    if (!became_ready) return;
    log_.say({"ready", "every file is in place", {{"files", Value::integer(static_cast<int64_t>(state_.files))}}});
    systemd_.ready();
  }

  WatchStatus with_figures(WatchStatus status) const {
    const auto unix_time = [](std::chrono::system_clock::time_point time) {
      return std::chrono::system_clock::to_time_t(time);
    };
    status.files = state_.files;
    status.references = answers().size();
    status.queries = queries_.size();
    status.bundle_serial = state_.bundle_serial;
    status.errors = log_.problems_seen() + refused_reloads_;
    status.renders = target_.renders;
    status.writes = target_.writes;
    status.next_expiry = state_.next_expiry;
    if (const auto end = answers().leases().first_lease_end()) {
      status.next_expiry = std::min<int64_t>(status.next_expiry.value_or(INT64_MAX), unix_time(*end));
    }
    if (const auto end = answers().leases().first_token_end()) status.token_expiry = unix_time(*end);
    return status;
  }

  void stop() {
    systemd_.stopping();
    const bool revokes = settings().leases_on_exit == config::WatchSettings::LeasesOnExit::kRevoke;
    const std::set<Reference> ending = revokes ? answers().revocable() : std::set<Reference>();
    // This comes first, so that no later process trusts a file whose credentials are gone.
    if (!ending.empty()) task().mark_revoked(ending);
    for (const Diagnostic& warning : answers().revoke_all(ending)) log_.warn_once(warning);
    log_.say({"stopped", "stopped"});
  }

  FileTarget& target_;
  Log& log_;
  Systemd systemd_;
  Signals signals_;
  std::optional<StatusServer> server_;
  LocalFiles local_files_;
  OpenQueries queries_;
  std::unique_ptr<LoadedSetup> present_;
  GatheredChanges gathered_;
  WatchTask::State state_{.due = Time()};
  Time next_poll_;
  WatchStatus status_;
  size_t refused_reloads_ = 0;
};

}  // namespace

void run(std::unique_ptr<WatchSetup> setup, const std::function<std::unique_ptr<WatchSetup>()>& reload,
         FileTarget& target) {
  Watcher(std::move(setup), target).run(reload);
}

}  // namespace inlay::watch
