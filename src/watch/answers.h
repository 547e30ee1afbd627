#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "base/functional.h"
#include "base/time.h"
#include "sources/sources.h"
#include "sources/vault/leases.h"
#include "value/reader.h"

namespace inlay::watch {

/// This clock is for timers. The ends of leases and bundles go by the calendar.
using TimerClock = std::chrono::steady_clock;
using Time = TimerClock::time_point;

inline constexpr Time kNever = Time::max();

/// Gives the time at which the calendar will show `moment`, or a day from now if that is sooner.
inline Time time_of(std::chrono::system_clock::time_point moment) {
  return TimerClock::now() +
         std::min<TimerClock::duration>(moment - std::chrono::system_clock::now(), std::chrono::hours(24));
}

/// Where a configuration's answers come from.
struct AnswerSources {
  resolve::Sources& sources;
  sources::Services& services;
  /// Whether a mock stands in for every source.
  bool mocked;
};

/// A reference that may have changed.
struct PossibleChange {
  Reference reference;
  /// What the server held at some time after `asked`, if it said so.
  std::optional<Value> value;
  Time asked;
};

/// The latest answer to each reference in use, with its lease. To a resolver it is the one source of everything.
/// Through an outage an answer stays as it was last read.
class Answers final : public resolve::Source {
 public:
  using Changed = std::set<Reference>;

  explicit Answers(AnswerSources answer_sources) : from_(answer_sources) {}

  /// Asks the real sources only for the answers that are lacking. The references are of one source and cluster.
  std::vector<resolve::Result> fetch(std::span<const Reference> references) override;
  Schedule schedule() const override { return Schedule::kAlone; }

  /// Reads the references again. An issue is dropped instead, and made anew when it is next asked for.
  Changed refresh(std::span<const Reference> references);
  /// Takes a value that a server told of if it cannot be older than the one held, and reads the others again.
  Changed settle(std::span<const PossibleChange> changes);
  /// Renews what is due, and refreshes what has run out or has failed.
  Changed maintain();
  Time next_due() const;

  /// Forgets the references that are not `used`. Gives whether the set of references differs from that at the last
  /// call.
  bool keep_only(const std::map<Reference, Site>& used);
  /// Notes that a call takes the raw view of a known reference, so that a change to that view counts too.
  void watch_raw_view(const Reference& reference);
  /// Takes over the issues that `before` has from `clusters`, with their leases and tokens.
  void inherit(const Answers& before, const std::set<std::string>& clusters);

  std::vector<Reference> references() const;
  size_t size() const { return slots_.size(); }
  bool knows(const Reference& reference) const { return slots_.contains(reference); }
  /// Gives null if the reference is absent, or its last reading failed.
  const Value* value(const Reference& reference) const;
  std::vector<Diagnostic> problems() const;
  const sources::LeaseKeeper& leases() const { return leases_; }

  /// Gives the issues that have a lease of their own and are not certificates.
  std::set<Reference> revocable() const;
  /// Ends these issues, and leaves all others valid. Gives a warning for each that could not be ended.
  std::vector<Diagnostic> revoke_all(const std::set<Reference>& issues);

 private:
  struct Slot {
    /// There is no result for an issue that is to be made anew.
    std::optional<resolve::Result> result;
    /// Why the last reading failed, if an older result stands in.
    std::optional<Diagnostic> outage;
    Site site;
    Time stored;
    Time retry = kNever;
    BackOff back_off;
    bool watches_raw_view = false;
  };

  void read(std::span<const Reference> references, Changed& changed);
  /// Stores a result, and gives whether the reference now gives something else.
  bool store(const Reference& reference, resolve::Result result);
  const resolve::SourceAnswer* answer(const Reference& reference) const;

  AnswerSources from_;

  std::map<Reference, Slot> slots_;
  bool has_new_slots_ = true;
  sources::LeaseKeeper leases_;
};

/// Groups references by their source and their cluster.
std::map<std::pair<std::string, std::string>, std::vector<Reference>> by_source_and_cluster(
    std::span<const Reference> references);

/// Whether the path of `reference` is that of a file on this machine.
inline bool is_local_file(const Reference& reference) {
  return sources::kind_of(reference).path_form == sources::PathForm::kLocalFile;
}

/// Whether two values that sources gave hold the same data.
bool same_data(const Value& a, const Value& b);

}  // namespace inlay::watch
