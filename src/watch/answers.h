#pragma once
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "base/back_off.h"
#include "base/function_ref.h"
#include "sources/upkeep.h"
#include "value/reader.h"
#include "watch/clock.h"

namespace inlay::watch {

/// Where a configuration's answers come from.
struct Origins {
  resolve::Sources& sources;
  sources::Services& services;
  /// Whether a mock stands in for every source.
  bool mocked;
};

/// A reference that may have changed.
struct Suspect {
  Reference reference;
  /// What its server held at some time after `asked`, if the server said.
  std::optional<Value> value;
  Time asked;
};

/// The latest answer to each reference in use, with its lease. To a resolver it is the one source of everything.
/// Through an outage an answer stays as it was last read.
class Answers final : public resolve::Source {
 public:
  using Changed = std::set<Reference>;

  explicit Answers(Origins origins) : origins_(origins) {}

  /// Asks the real sources only for what it lacks. The references are of one source and cluster.
  std::vector<resolve::Result> fetch(std::span<const Reference> references) override;
  Schedule schedule() const override { return Schedule::kAlone; }

  /// Reads these again. An issue is dropped instead, and made anew when it is next asked for.
  Changed refresh(std::span<const Reference> references);
  /// Takes a suspect's value where it cannot be older than the one held, and reads the others again.
  Changed settle(std::span<const Suspect> suspects);
  /// Renews what is due, and refreshes what has run out or has failed.
  Changed tend();
  Time next_due() const;

  /// Forgets all others. Gives whether the references are now others than at the last call.
  bool keep_only(const std::map<Reference, Site>& used);
  /// Takes over the issues that `before` has from `clusters`, with their leases and tokens.
  void inherit(const Answers& before, const std::set<std::string>& clusters);

  std::vector<Reference> references() const;
  size_t size() const { return slots_.size(); }
  bool knows(const Reference& reference) const { return slots_.contains(reference); }
  /// Null when it is absent, or its last reading failed.
  const Value* value(const Reference& reference) const;
  std::vector<Diagnostic> problems() const;
  const sources::Upkeep& upkeep() const { return upkeep_; }

  /// The issues that have a lease of their own and are not certificates.
  std::set<Reference> revocable() const;
  /// Ends these, and leaves all others valid. Gives a warning for each that stays valid too.
  std::vector<Diagnostic> revoke_all(const std::set<Reference>& issues);

 private:
  struct Slot {
    /// Nothing for an issue that is to be made anew.
    std::optional<resolve::Result> result;
    /// Why the last reading failed, if an older result stands in.
    std::optional<Diagnostic> outage;
    Site site;
    Time stored;
    Time retry = kNever;
    BackOff back_off;
  };

  resolve::Source& source_of(const Reference& reference);
  void read(std::span<const Reference> references, Changed& changed);
  /// Whether the reference now gives something else.
  bool store(const Reference& reference, resolve::Result result);
  const resolve::Answer* answer(const Reference& reference) const;

  Origins origins_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<resolve::Source>> opened_;
  std::map<Reference, Slot> slots_;
  bool has_new_slots_ = true;
  sources::Upkeep upkeep_;
};

/// Whether the answer depends on nothing but this machine's files.
bool is_local(const Reference& reference);

/// Whether two values that sources gave hold the same data.
bool same_data(const Value& a, const Value& b);

}  // namespace inlay::watch
