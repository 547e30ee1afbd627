// The loop of `inlay watch`: signals, reloads, and what it tells systemd, the log and the health endpoint.
#include "watch/watch.h"

#include <algorithm>

#include "watch/engine.h"
#include "watch/init_system.h"
#include "watch/requests.h"
#include "watch/status.h"

namespace inlay::watch {
namespace {

/// Until it is ready, the watcher asks systemd this often for this much more time.
constexpr std::chrono::seconds kExtensionPeriod(2);
constexpr std::chrono::seconds kExtension(30);

using Loader = std::function<std::unique_ptr<WatchSetup>()>;

/// The signals that mean something to the watcher itself. 0 stands for none.
struct OwnSignals {
  explicit OwnSignals(const config::WatchSettings& settings)
      : reload(number_of(settings.reload_signal)), stop(number_of(settings.stop_signal)) {}

  static int number_of(const config::WatchSettings::Signal& signal) {
    return signal.name.empty() ? 0 : exec::signal_named(signal.name, signal.where);
  }

  bool stops(int signal) const { return signal == SIGINT || signal == SIGTERM || signal == stop; }

  /// Gives all signals to take. Without a program, SIGQUIT keeps its usual effect.
  sigset_t all(bool has_program) const {
    sigset_t signals = exec::passed_signals();
    if (!has_program) sigdelset(&signals, SIGQUIT);
    for (const int signal : {reload, stop}) {
      if (signal != 0) sigaddset(&signals, signal);
    }
    return signals;
  }

  int reload;
  int stop;
};

/// Gives the keys that differ between two readings, of those that only a start reads.
std::string keys_for_restart(const config::WatchSettings& a, const config::WatchSettings& b) {
  std::string keys;
  const auto note = [&](bool differs, const char* key) {
    keys += !differs ? "" : keys.empty() ? key : std::string(", ") + key;
  };
  note(a.listen != b.listen, "listen");
  note(a.log_format != b.log_format, "log_format");
  note(a.pid_file != b.pid_file, "pid_file");
  note(a.reload_signal.name != b.reload_signal.name, "reload_signal");
  note(a.stop_signal.name != b.stop_signal.name, "stop_signal");
  return keys;
}

/// Certificates are never revoked.
bool is_revoked_at_exit(const IssuedAnswer& issue) {
  const std::optional<resolve::Lease>& lease = issue.answer.lease;
  return lease && !lease->id.empty() && !lease->shared && issue.answer.value.find("certificate") == nullptr;
}

class Watcher {
 public:
  Watcher(const std::shared_ptr<WatchSetup>& setup, const Loader& load, const WatchParts& parts)
      : parts_(parts),
        log_(parts.log),
        load_(load),
        own_signals_(setup->settings()),
        engine_(setup, policy_of(*setup), parts, own_signals_.all(parts.program != nullptr)) {
    if (!settings().pid_file.empty()) pid_file_.emplace(settings().pid_file);
    if (settings().listen.empty()) return;
    const std::string address = server_.emplace(settings().listen).address();
    log_.say({"listening", "serving /health and /metrics at " + address, {{"address", Value::text(address)}}});
  }

  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  /// After a fault the state still vouches for the files' credentials, so they must stay valid.
  ~Watcher() {
    engine_.finish();
    reloaded_.reset();
    if (std::uncaught_exceptions() > 0) engine_.vaults().keep_logins();
  }

  WatchEnd run() {
    for (engine_.act(); !planner().has_ended(); engine_.act()) {
      publish();
      for (const exec::ReceivedSignal& signal : engine_.wait(next_extension_)) take(signal);
      parts_.placed->check_start();
      if (reloaded_ && !planner().is_working()) switch_setup();
      if (owes_reload_ && !is_reloading_ && !planner().end_cause()) begin_reload();
    }
    publish();
    return end();
  }

 private:
  /// A setup that has passed its dry run, and waits to take over.
  struct NextSetup {
    std::shared_ptr<WatchSetup> setup;
    std::set<std::string> kept_clusters;
  };

  const config::WatchSettings& settings() const { return engine_.setup().settings(); }
  const WatchPlanner& planner() const { return engine_.planner(); }

  void take(const exec::ReceivedSignal& signal) {
    if (signal.number == own_signals_.reload) {
      owes_reload_ = true;
    } else if (own_signals_.stops(signal.number) && !planner().end_cause()) {
      stop_signal_ = signal.number;
      engine_.stop(signal);
      // The same request, made twice, ends the process at once. A program gets it instead.
      if (parts_.program == nullptr) Signals::release(signal.number);
    } else if (parts_.program != nullptr) {
      engine_.pass_to_program(signal);
    }
  }

  /// The old setup goes on while the new one is loaded and tried.
  void begin_reload() {
    owes_reload_ = false;
    is_reloading_ = true;
    if (status_.ready) systemd_.reloading();
    engine_.start_job([this] {
      try {
        reloaded_ = try_reload();
      } catch (const Error& error) {
        if (!planner().has_ended()) refuse_reload(error);
      }
    });
  }

  /// Logins and leases carry over, where their cluster's settings are the same.
  NextSetup try_reload() {
    NextSetup next{load_()};
    next.kept_clusters = next.setup->services().shared<sources::VaultClients>().adopt(engine_.vaults());
    // A configuration that has never worked is not worth keeping.
    if (!status_.ready) return next;
    resolve::Resolver resolver(next.setup->sources(), [](const Reference& reference) {
      return reference.effect == Effect::kIssue ? resolve::Handling::kLeave : resolve::Handling::kFetch;
    });
    for (WatchTask* task : std::initializer_list<WatchTask*>{next.setup->files(), next.setup->program()}) {
      if (task != nullptr)
        task->dry_run([&](FunctionRef<Value(Reader&)> evaluate) { return resolver.settle(evaluate); });
    }
    return next;
  }

  void refuse_reload(const Error& error) {
    status_.configuration_loaded = false;
    ++refused_reloads_;
    for (const Diagnostic& diagnostic : error.diagnostics()) log_.report(diagnostic);
    log_.say({.name = "reload_refused", .message = "the old configuration stays in use", .level = LogLevel::kError});
    is_reloading_ = false;
    owes_notice_ = status_.ready;
  }

  void switch_setup() {
    NextSetup next = *std::exchange(reloaded_, std::nullopt);
    if (std::string keys = keys_for_restart(settings(), next.setup->settings()); !keys.empty()) {
      log_.warn_once({.summary = "a changed setting takes effect only at a restart",
                      .detail = std::move(keys),
                      .hint = "restart inlay"});
    }
    engine_.vaults().keep_logins();  // Files hold the leases of the clients that are left, until they are replaced.
    engine_.replace_setup(std::move(next.setup), std::move(next.kept_clusters));
    status_.configuration_loaded = true;
    log_.say({"reloaded", "reloaded the configuration"});
    is_reloading_ = false;
    owes_notice_ = status_.ready;
  }

  void publish() {
    std::vector<Diagnostic> problems = planner().problems();
    for (Diagnostic& problem : parts_.placed->problems()) problems.push_back(std::move(problem));
    // What has come back is not well until the files have it.
    if (!problems.empty() || planner().is_settled()) status_.problems = log_.set_problems(problems);
    const bool became_ready = !std::exchange(status_.ready, planner().is_ready()) && status_.ready;
    if (status_.is_healthy()) status_.last_success = files::now();
    if (server_) server_->publish(with_figures(status_));
    if (became_ready) {
      log_.say({"ready",
                "every file is in place",
                {{"files", Value::integer(static_cast<int64_t>(parts_.placed->size()))}}});
    }
    if (systemd_.is_listening())
      notify(problems.empty() ? status_.word() : problems.front().summary.view(), became_ready);
  }

  void notify(std::string_view status, bool became_ready) {
    if (const Time now = engine_.clock().now(); status_.ready) {
      next_extension_ = kNever;
    } else if (next_extension_ == kNever || next_extension_ <= now) {
      systemd_.extend_timeout(kExtension);
      next_extension_ = now + kExtensionPeriod;
    }
    systemd_.set_status(std::string(status));
    const bool has_reloaded = owes_notice_ && !planner().is_working() && std::exchange(owes_notice_, false);
    if (became_ready || has_reloaded) systemd_.ready();
    if (planner().end_cause() && !std::exchange(is_stopping_, true)) systemd_.stopping();
  }

  WatchStatus with_figures(WatchStatus status) {
    const auto unix_time = [&](Time time) -> std::optional<int64_t> {
      if (time == kNever) return std::nullopt;
      return std::chrono::system_clock::to_time_t(engine_.clock().to_calendar(time));
    };
    status.files = parts_.placed->size();
    status.references = planner().answers().all().size();
    status.queries = engine_.queries();
    if (const WatchTask* files = engine_.setup().files()) status.bundle_serial = files->bundle_serial();
    status.errors = log_.problems_seen() + refused_reloads_;
    status.renders = engine_.renders();
    status.writes = parts_.placed->writes();
    status.next_expiry = unix_time(planner().first_expiry());
    status.token_expiry = unix_time(planner().leases().first_token_end());
    return status;
  }

  WatchEnd end() {
    for (const int signal : {SIGINT, SIGTERM}) Signals::release(signal);
    engine_.finish();
    reloaded_.reset();
    const WatchEnd ending{*planner().end_cause(), report_status(), stop_signal_};
    end_leases();
    log_.say({"stopped", "stopped"});
    return ending;
  }

  /// Gives the exit status, and logs the reason if that is a failure of inlay's own.
  int report_status() const {
    try {
      if (engine_.program_failure()) std::rethrow_exception(engine_.program_failure());
    } catch (const Error& error) {
      log_.report(error.first());
      const auto* not_started = dynamic_cast<const exec::NotStarted*>(&error);
      return not_started != nullptr ? not_started->status() : 1;
    }
    if (planner().end_cause() == EndCause::kLease) {
      log_.report(stopped_for_lease(planner()));
    } else if (planner().end_cause() == EndCause::kFailure) {
      log_.report({.summary = "a problem has lasted as long as exit_on_failure allows",
                   .hint = "mend the problem that is logged above, or raise exit_on_failure"});
    } else {
      return parts_.program != nullptr ? parts_.program->status().value_or(0) : 0;
    }
    return 1;
  }

  /// Revokes what `leases_on_exit` asks for, and keeps the logins on which all else depends.
  void end_leases() {
    const bool revokes = settings().leases_on_exit == config::WatchSettings::LeasesOnExit::kRevoke;
    std::vector<IssuedAnswer> ending = revokes ? planner().issues() : std::vector<IssuedAnswer>();
    std::erase_if(ending, [](const IssuedAnswer& issue) { return !is_revoked_at_exit(issue); });
    ReferenceSet revoked;
    std::set<OutputName> holders;
    for (const IssuedAnswer& issue : ending) {
      revoked.insert(issue.reference);
      std::ranges::copy(planner().inputs().users_of(issue.reference), std::inserter(holders, holders.end()));
    }
    // This comes first, so that no later process trusts a file whose credentials are gone.
    if (parts_.placed->is_open()) parts_.placed->mark_revoked(holders);
    for (const auto& [reference, held] : planner().answers().all()) {
      const bool ends = revoked.contains(reference) || (revokes && sources::is_own_token(reference));
      if (!ends && planner().leases().is_bound_to_token(reference)) engine_.vaults().keep_logins();
    }
    for (Diagnostic& warning : revoke_issues(ending, engine_.setup().sources())) {
      warning.hint = "let the token update sys/leases/revoke/PATH/*, or leave leases_on_exit at \"keep\"";
      log_.warn_once(std::move(warning));
    }
  }

  WatchParts parts_;
  Log& log_;
  const Loader& load_;
  Systemd systemd_;
  OwnSignals own_signals_;
  WatchEngine engine_;
  std::optional<PidFile> pid_file_;
  std::optional<StatusServer> server_;
  WatchStatus status_;
  int stop_signal_ = 0;

  bool owes_reload_ = false;
  bool is_reloading_ = false;
  std::optional<NextSetup> reloaded_;
  size_t refused_reloads_ = 0;

  // These say what systemd is yet to be told.
  Time next_extension_ = kNever;
  bool owes_notice_ = false;
  bool is_stopping_ = false;
};

}  // namespace

WatchEnd keep_watch(std::unique_ptr<WatchSetup> setup, const std::function<std::unique_ptr<WatchSetup>()>& reload,
                    const WatchParts& parts) {
  // The engine must be the setup's only owner, so that a reload lets go of it.
  std::optional<Watcher> watcher;
  watcher.emplace(std::move(setup), reload, parts);
  return watcher->run();
}

}  // namespace inlay::watch
