#pragma once
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "watch/planner/messages.h"

namespace inlay::watch {

/// Gives a reference in the one form in which it is read, of those that `ByAnswer` takes for equal.
Reference as_watched(Reference reference);
/// Whether a result tells nothing of what the source holds.
bool is_outage(const resolve::Result& result);
/// Whether two values that sources gave hold the same data.
bool same_data(const Value& a, const Value& b);
/// Whether the path of `reference` is that of a file on this machine.
bool is_local_file(const Reference& reference);

/// The latest answer to one reference. Through an outage it stays as it was last read.
struct HeldAnswer {
  /// The result is null until the first reading has ended.
  std::shared_ptr<const resolve::Result> result;
  /// The call that asks for it.
  Site site;
  bool has_raw_view = false;

  /// Gives null for a failure too.
  const resolve::SourceAnswer* answer() const { return std::get_if<resolve::SourceAnswer>(result.get()); }

 private:
  friend class AnswerPlan;

  /// The serial of the reading that is under way, or 0.
  uint64_t reading_ = 0;
  /// Whether there is news that this reading may have missed.
  bool reads_again_ = false;
  bool is_covered_ = false;
  /// Whether its query is waiting for the server to come back.
  bool is_server_away_ = false;
  Time read_at_;
  Retries retries_;
  Expiry at_stake_;
};

/// Holds the answers, and decides what is read when. Each source has its own readings, so none waits for another.
class AnswerPlan {
 public:
  using Held = std::map<Reference, HeldAnswer, ByAnswer>;

  explicit AnswerPlan(PlanClock& clock) : clock_(clock) {}

  /// Gives null for a reference that is not in use.
  const Held::value_type* find(const Reference& reference) const;
  const Held& all() const { return held_; }
  /// Whether the reference has a result, or is about to get one.
  bool is_asked_for(const Reference& reference) const;
  bool is_reading() const;
  bool is_issuing() const { return issuing_ > 0; }

  /// Notes that an output uses the reference. That alone reads nothing.
  void use(const Reference& reference, const Site& site);
  void use_raw_view(const Reference& reference);
  void forget(const Reference& reference);

  /// Has a reference that is in use read, or issued anew. After a failure, the tries keep up with `at_stake`.
  void read(const Reference& reference, const std::optional<Expiry>& at_stake = {});
  /// Reads what no query covers.
  void poll();
  /// Reads all but the issues.
  void read_all_again();
  void read_local_file(const std::string& path);
  /// Tries again at once what has failed in a Vault cluster, for which there is a new token.
  void retry_in_vault(const std::string& cluster);

  /// Ends a reading. Gives the positions of the references that are still in use, for `store`.
  std::vector<size_t> finish(const ReadAnswers& reading);
  /// Gives whether what a server told can be stored. If only a reading can settle it, this has the reference read.
  bool accept(const PossibleChange& change, Time asked);
  /// Gives whether the reference now gives something else.
  bool store(const Reference& reference, resolve::Result result);

  void take(const Subscribed& event) { sources_[event.source].is_subscribing = false; }
  void take(const QueryLost& event) { sources_[event.source].owes_subscription = true; }
  void take(const CoverageChanged& event);
  void take(const ServerAway& event);

  void plan_readings(WatchActions& actions);
  void plan_subscriptions(WatchActions& actions);
  Time due() const { return retries_.first(); }
  /// Gives the failures for which an older answer stands in.
  std::vector<Diagnostic> problems() const;

 private:
  struct SourceQueue {
    ReferenceSet waiting;
    size_t readings = 0;
    bool owes_subscription = false;
    bool is_subscribing = false;
  };

  SourceQueue& queue_of(const Reference& reference) { return sources_[{reference.source, reference.cluster}]; }
  ReadAnswers take_reading(SourceQueue& queue, size_t most);

  PlanClock& clock_;
  Held held_;
  std::map<Reference, Diagnostic, ByAnswer> outages_;
  std::map<SourceName, SourceQueue> sources_;
  Agenda<Reference, ByAnswer> retries_;
  uint64_t readings_ = 0;
  size_t issuing_ = 0;
};

}  // namespace inlay::watch
