#include "exec/supervisor.h"

#include <algorithm>
#include <set>

#include "resolve/resolver.h"
#include "sources/upkeep.h"

namespace inlay::exec {
namespace {

using WallClock = std::chrono::system_clock;

constexpr std::chrono::seconds kFirstRetry(1);
constexpr std::chrono::seconds kLongestRetry(30);
/// Leases end by the wall clock, which runs on while the machine sleeps.
constexpr std::chrono::seconds kLongestWait(60);

/// One reading of the sources. What it was issued is revoked when it goes.
class Reading {
 public:
  Reading(const Task& task, resolve::Sources& sources) : task_(task), resolver_(sources) {}
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading() {
    try {
      for (const Diagnostic& warning : resolver_.revoke_issued()) task_.warn(warning);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): all is revoked, and there is nowhere to print
    }
  }

  void settle() { outcome_ = resolver_.settle(task_.evaluate); }
  const resolve::Outcome& outcome() const { return outcome_; }
  const resolve::Resolver& resolver() const { return resolver_; }

 private:
  const Task& task_;
  resolve::Resolver resolver_;
  resolve::Outcome outcome_;
};

class Supervisor {
 public:
  Supervisor(const Task& task, resolve::Sources& sources, sources::Services& services, MemoryFiles& files)
      : task_(task), sources_(sources), services_(services), files_(files), handover_(task.rules, files) {}

  int run() {
    adopt(read());
    // Only a lease brings another reading.
    if (held_.empty()) task_.forget_keys();
    start();
    if (held_.empty() && files_.empty()) files_.close();
    while (true) {
      if (const std::optional<int> status = child_->wait(next_look())) return finish(*status);
      tend();
      if (!retry_at_ || WallClock::now() < *retry_at_ || child_->was_told_to_end()) continue;
      if (const std::optional<int> status = replace()) return finish(*status);
    }
  }

 private:
  struct Held {
    Range where;
    WallClock::time_point ends;
  };

  std::unique_ptr<Reading> read() const {
    auto reading = std::make_unique<Reading>(task_, sources_);
    reading->settle();
    return reading;
  }

  void adopt(std::unique_ptr<Reading> reading) {
    previous_ = std::exchange(current_, std::move(reading));
    handover_.take(current_->outcome().value, current_->resolver().results());
    for (const auto& entry : std::exchange(held_, {})) upkeep_.forget(entry.first);
    for (const resolve::Use& use : current_->outcome().used) {
      if (!use.lease) continue;
      upkeep_.track(use.reference, *use.lease);
      held_[use.reference] = {use.site.where, use.lease->ends};
    }
    retry_at_.reset();
    retry_after_ = kFirstRetry;
    adopted_at_ = WallClock::now();
    if (!held_.empty()) tend();
  }

  void start() {
    child_.reset();
    child_.emplace(task_.argv, handover_.environment(), handover_.secrets());
  }

  int finish(int status) {
    review_output();
    return output_is_spoilt_ && status == 0 ? 1 : status;
  }

  /// The program's own writes went to us and succeeded, so it has seen neither a full disk nor the masking.
  void review_output() {
    const OutputFaults faults = child_->finish_output();
    if (faults.loss) spoil_output(*faults.loss);
    if (task_.rules.output != Output::kMaskedIfLog) return;
    constexpr Literal kSettle = "for data, such as a dump or an archive, pass -mask=false; for a log, -mask=true";
    if (faults.alteration == Alteration::kDamaging) {
      spoil_output({.summary = "masking has altered the program's output, which looks like data",
                    .detail = "standard output has (sensitive) where the program wrote a secret",
                    .hint = kSettle});
    }
    if (faults.alteration == Alteration::kDoubtful) {
      warn_once({.summary = "masking has altered the program's standard output", .hint = kSettle});
    }
  }

  void spoil_output(const Diagnostic& cause) {
    task_.warn(cause);
    output_is_spoilt_ = true;
  }

  std::optional<Child::Clock::time_point> next_look() {
    if (held_.empty()) return std::nullopt;
    WallClock::time_point due = std::min(upkeep_.next_due(), WallClock::now() + kLongestWait);
    if (retry_at_ && !child_->was_told_to_end()) due = std::min(due, *retry_at_);
    return Child::Clock::now() + (due - WallClock::now());
  }

  /// A lease is replaced at once. A program that is to be stopped may use it until it needs the rest for stopping.
  WallClock::time_point time_to_act(const Held& spent) const {
    const WallClock::time_point earliest = adopted_at_ + kFirstRetry;
    if (task_.on_expiry != OnExpiry::kStop) return earliest;
    const WallClock::duration left = std::max(spent.ends - WallClock::now(), WallClock::duration::zero());
    return std::max(earliest, spent.ends - std::min<WallClock::duration>(task_.stop_timeout, left / 3));
  }

  void tend() {
    const std::vector<Reference> spent = upkeep_.tend(services_);
    for (auto& [reference, held] : held_) {
      if (const resolve::Lease* lease = upkeep_.lease(reference)) held.ends = lease->ends;
    }
    for (const Reference& reference : spent) {
      const WallClock::time_point due = time_to_act(held_[reference]);
      if (retry_at_ && (task_.on_expiry != OnExpiry::kStop || *retry_at_ <= due)) continue;
      spent_at_ = held_[reference].where;
      retry_at_ = due;
    }
    for (const Diagnostic& problem : upkeep_.problems()) warn_once(problem);
  }

  /// Gives a status if the program has ended and must not start again.
  std::optional<int> replace() {
    if (task_.on_expiry == OnExpiry::kStop) stop_for({});
    std::unique_ptr<Reading> fresh;
    try {
      fresh = read();
    } catch (const Error& error) {
      try_later(error);
      return std::nullopt;
    }
    if (const std::optional<int> status = child_->wait(Child::Clock::now())) return status;
    if (task_.on_expiry == OnExpiry::kSignal) {
      reload(std::move(fresh));
      return std::nullopt;
    }
    warn("a lease can be renewed no further, so the program is restarted with new values");
    const int status = child_->stop(task_.stop_signal, task_.stop_timeout);
    if (child_->was_told_to_end()) return status;
    review_output();
    adopt(std::move(fresh));
    start();
    previous_.reset();
    return std::nullopt;
  }

  /// The old leases stay until the next time, since the program takes a while to change over.
  void reload(std::unique_ptr<Reading> fresh) {
    const Environment before = handover_.environment();
    adopt(std::move(fresh));
    if (handover_.environment() != before) {
      warn_once({.summary = "a running program cannot be given a new environment, so it keeps a value that will expire",
                 .where = spent_at_,
                 .hint = "hand the value over as a file, or have the program restarted"});
    }
    child_->send(task_.reload_signal);
  }

  /// The program runs on for as long as what it has is good.
  void try_later(const Error& error) {
    const auto first = std::ranges::min_element(held_, {}, [](const auto& entry) { return entry.second.ends; });
    if (WallClock::now() >= first->second.ends) stop_for(error.diagnostics());
    for (const Diagnostic& problem : error.diagnostics()) warn_once(problem);
    retry_at_ = std::min(WallClock::now() + retry_after_, first->second.ends);
    retry_after_ = std::min(retry_after_ * 2, kLongestRetry);
  }

  [[noreturn]] void stop_for(std::vector<Diagnostic> causes) {
    child_->stop(task_.stop_signal, task_.stop_timeout);
    review_output();
    causes.push_back({.summary = "the program was stopped, since a lease can be renewed no further",
                      .where = spent_at_,
                      .hint = "give the lease a longer max_ttl, or have it replaced with -on-expiry restart or signal",
                      .cause = Cause::kUnavailable});
    throw Error::all(std::move(causes));
  }

  void warn(Literal summary) const { task_.warn({.summary = summary, .severity = Severity::kWarning}); }

  void warn_once(Diagnostic problem) {
    problem.severity = Severity::kWarning;
    if (warned_.emplace(problem.summary.view(), problem.where.place()).second) task_.warn(problem);
  }

  const Task& task_;
  resolve::Sources& sources_;
  sources::Services& services_;
  MemoryFiles& files_;
  sources::Upkeep upkeep_;
  std::map<Reference, Held> held_;
  std::set<std::pair<std::string_view, std::string>> warned_;
  /// Set while a lease waits to be replaced.
  std::optional<WallClock::time_point> retry_at_;
  std::chrono::seconds retry_after_ = kFirstRetry;
  WallClock::time_point adopted_at_;
  Range spent_at_;
  bool output_is_spoilt_ = false;
  // In this order, so that the program is gone before what it uses.
  std::unique_ptr<Reading> previous_;
  std::unique_ptr<Reading> current_;
  Handover handover_;
  std::optional<Child> child_;
};

}  // namespace

int supervise(const Task& task, resolve::Sources& sources, sources::Services& services, MemoryFiles& files) {
  return Supervisor(task, sources, services, files).run();
}

}  // namespace inlay::exec
