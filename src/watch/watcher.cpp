#include "watch/watcher.h"

#include <array>

#include "sources/decrypt.h"
#include "sources/services.h"
#include "watch/local_files.h"
#include "watch/log.h"
#include "watch/lookout.h"
#include "watch/signals.h"
#include "watch/status_server.h"
#include "watch/systemd.h"

namespace inlay::watch {
namespace {

/// For each source of Consul or Nomad. They stay open between reads.
constexpr size_t kMostConnections = 4;

/// All that a reload replaces.
struct Generation {
  explicit Generation(std::unique_ptr<Setup> made)
      : setup(std::move(made)), answers(std::make_shared<Answers>(setup->origins())), planner(services()) {}

  sources::Services& services() const { return setup->origins().services; }

  std::unique_ptr<Setup> setup;
  std::shared_ptr<Answers> answers;
  QueryPlanner planner;
};

/// Changes that wait for the end of their burst.
struct Burst {
  Changes changes;
  Time first;
  Time last;

  void add(Changes more) {
    if (more.empty()) return;
    last = Clock::now();
    if (changes.empty()) first = last;
    changes.references.merge(more.references);
    changes.paths.merge(more.paths);
  }

  Time due(const config::WatchSettings& settings) const {
    return changes.empty() ? kNever : std::min(last + settings.gather, first + settings.gather_max);
  }
};

/// The loop. One thread owns all of this, and does one thing at a time.
class Watcher {
 public:
  Watcher(std::unique_ptr<Setup> setup, Target& target)
      : target_(target), log_(target.log), lookout_(log_), present_(std::make_unique<Generation>(std::move(setup))) {
    if (settings().listen.empty()) return;
    const std::string address = server_.emplace(settings().listen).address();
    log_.say({"listening", "serving /health and /metrics at " + address, {{"address", Value::text(address)}}});
  }

  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  /// After a fault the state still vouches for the files' credentials, so they must stay valid.
  ~Watcher() {
    if (std::uncaught_exceptions() > 0) present_->services().keep_logins();
  }

  void run(const std::function<std::unique_ptr<Setup>()>& load) {
    next_poll_ = Clock::now() + settings().poll;
    for (Signals::Received received; !received.stop; received = signals_.take()) {
      if (received.reload) reload(load);
      if (std::min(standing_.due, burst_.due(settings())) <= Clock::now()) update();
      burst_.add({answers().tend()});
      publish();
      wait();
      if (next_poll_ <= Clock::now()) poll();
    }
    stop();
  }

 private:
  const config::WatchSettings& settings() const { return present_->setup->settings(); }
  Task& task() const { return present_->setup->task(); }
  Answers& answers() const { return *present_->answers; }

  void update() {
    Changes changes = std::exchange(burst_, {}).changes;
    std::vector<Reference> encrypted;
    encrypted.reserve(changes.paths.size());
    for (const std::string& path : changes.paths) {
      encrypted.push_back({.source = sources::kDecryptFile, .path = path});
    }
    changes.references.merge(answers().refresh(encrypted));

    Pass pass(present_->answers, local_files_);
    task().update(changes, pass);
    standing_ = task().standing();
    const files::Inputs inputs = task().inputs();
    local_files_.keep_only(inputs.paths);
    if (answers().keep_only(inputs.references)) plan_queries();
  }

  void plan_queries() {
    if (present_->setup->origins().mocked) return;
    lookout_.follow(present_->planner.plan(answers().references()), settings().max_queries);
  }

  void wait() {
    const Time deadline = std::min({standing_.due, burst_.due(settings()), answers().next_due(), next_poll_});
    const Lookout::News news =
        lookout_.wait(std::array{signals_.descriptor(), local_files_.descriptor()}, deadline, answers());
    burst_.add({answers().settle(news.suspects), local_files_.take_changes()});
    if (news.wants_new_queries) {
      present_->planner.forget_credentials();
      plan_queries();
    }
  }

  /// Reads all that nothing else would tell of.
  void poll() {
    std::vector<Reference> polled = answers().references();
    std::erase_if(polled, [&](const Reference& reference) {
      return reference.effect == Effect::kIssue || is_local(reference) || lookout_.covers(reference);
    });
    burst_.add({answers().refresh(polled), local_files_.look()});
    plan_queries();  // One that could not be made before, for want of a token file, may be now.
    next_poll_ = Clock::now() + settings().poll;
  }

  void reload(const std::function<std::unique_ptr<Setup>()>& load) {
    if (status_.ready) systemd_.reloading();
    try {
      replace_by(std::make_unique<Generation>(load()));
      status_.configuration_loaded = true;
      log_.say({"reloaded", "reloaded the configuration"});
      update();
    } catch (const Error& error) {
      status_.configuration_loaded = false;
      ++refused_reloads_;
      for (const Diagnostic& diagnostic : error.diagnostics()) log_.report(diagnostic);
      log_.say({.name = "reload_refused", .message = "the old configuration stays in use", .level = Level::kError});
    }
    if (status_.ready) systemd_.ready();
  }

  /// Logins and leases carry over, where their cluster's settings are the same.
  void replace_by(std::unique_ptr<Generation> next) {
    next->answers->inherit(answers(), next->services().adopt_vaults(present_->services()));
    try {
      Pass pass(next->answers, local_files_);
      // A configuration that has never worked is not worth keeping.
      if (status_.ready) next->setup->task().rehearse(pass);
    } catch (const Error&) {
      present_->services().adopt_vaults(next->services());
      throw;
    }
    if (next->setup->settings().listen != settings().listen) {
      log_.warn_once(
          {.summary = "a new listen address takes effect only at a restart", .hint = "restart inlay to move it"});
    }
    present_->services().keep_logins();  // Files hold the leases of those left, until they are replaced.
    present_ = std::move(next);
    next_poll_ = Clock::now() + settings().poll;
  }

  void publish() {
    std::vector<Diagnostic> problems = standing_.problems;
    for (Diagnostic& problem : answers().problems()) problems.push_back(std::move(problem));
    // What has come back is not well until the files have it.
    if (!problems.empty() || burst_.changes.empty()) status_.problems = log_.set_problems(problems);
    const bool became_ready = !status_.ready && standing_.problems.empty();
    status_.ready = status_.ready || became_ready;
    if (status_.is_healthy()) status_.last_success = files::now();
    if (server_) server_->publish(with_figures(status_));
    systemd_.set_status(problems.empty() ? "ok" : std::string(problems.front().summary.view()));
    if (!became_ready) return;
    log_.say({"ready", "every file is in place", {{"files", Value::integer(static_cast<int64_t>(standing_.files))}}});
    systemd_.ready();
  }

  Status with_figures(Status status) const {
    const auto unix_time = [](sources::Upkeep::Time time) { return std::chrono::system_clock::to_time_t(time); };
    status.files = standing_.files;
    status.references = answers().size();
    status.queries = lookout_.size();
    status.bundle_serial = standing_.bundle_serial;
    status.errors = log_.problems_seen() + refused_reloads_;
    status.renders = target_.renders;
    status.writes = target_.writes;
    status.next_expiry = standing_.next_expiry;
    if (const auto end = answers().upkeep().first_lease_end()) {
      status.next_expiry = std::min<int64_t>(status.next_expiry.value_or(INT64_MAX), unix_time(*end));
    }
    if (const auto end = answers().upkeep().first_token_end()) status.token_expiry = unix_time(*end);
    return status;
  }

  void stop() {
    systemd_.stopping();
    const bool revokes = settings().leases_on_exit == config::WatchSettings::LeasesOnExit::kRevoke;
    const std::set<Reference> ending = revokes ? answers().revocable() : std::set<Reference>();
    // First, so that no later process trusts a file whose credentials are gone.
    if (!ending.empty()) task().disown(ending);
    for (const Diagnostic& warning : answers().revoke_all(ending)) log_.warn_once(warning);
    log_.say({"stopped", "stopped"});
  }

  Target& target_;
  Log& log_;
  Systemd systemd_;
  Signals signals_;
  std::optional<StatusServer> server_;
  LocalFiles local_files_;
  Lookout lookout_;
  std::unique_ptr<Generation> present_;
  Burst burst_;
  Task::Standing standing_{.due = Time()};
  Time next_poll_;
  Status status_;
  size_t refused_reloads_ = 0;
};

template <typename Settings, typename... Cluster>
void ration(std::function<Settings(Cluster...)>& lookup, size_t most_connections) {
  lookup = [before = lookup, most_connections](Cluster... cluster) {
    Settings settings = before(cluster...);
    settings.connection.max_retries = std::min(settings.connection.max_retries, 1);
    settings.connection.max_in_flight = std::min(settings.connection.max_in_flight, most_connections);
    return settings;
  };
}

}  // namespace

void ration(sources::Services& services) {
  ration(services.settings().vault, SIZE_MAX);
  ration(services.settings().consul, kMostConnections);
  ration(services.settings().nomad, kMostConnections);
}

void run(std::unique_ptr<Setup> setup, const std::function<std::unique_ptr<Setup>()>& reload, Target& target) {
  Watcher(std::move(setup), target).run(reload);
}

}  // namespace inlay::watch
