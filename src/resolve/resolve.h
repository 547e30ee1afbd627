#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "value/reader.h"
#include "value/reference.h"
#include "value/value.h"

/// Reads sources in rounds. A `Resolver` is the way in: it evaluates, fetches from its `Sources` all that the
/// evaluation lacked, and evaluates again.
namespace inlay::resolve {

/// The end of an answer that does not hold for ever.
struct Lease {
  /// The id is empty if there is nothing to renew or revoke, as for most certificates.
  std::string id;
  bool renewable = false;
  std::chrono::system_clock::time_point ends;
  /// Whether the answer would last longer, but for the token that took it.
  bool ends_with_token = false;
  /// Whether the answer cannot outlive the token that took it, as a lease with an id and a child token cannot.
  bool bound_to_token = false;
  /// Whether a caching proxy gave the answer to an earlier run too, so that it is not this run's to revoke.
  bool shared = false;
};

/// Gives the end of a lease like `2030-01-31T12:00:00Z (in 1h0m0s)`.
std::string describe_end(const Lease& lease);

struct SourceAnswer {
  /// The answer in `AnswerView::kPlain`.
  Value value;
  std::optional<Lease> lease;
  /// The answer in `AnswerView::kRaw`, or null if that is the same.
  Value raw;
};

/// A failure has `Cause::kAbsent` or `Cause::kUnavailable`, and no place: the call gives it one.
using Result = std::variant<SourceAnswer, Diagnostic>;

/// Makes `error` the failure of a source, which no `try` may take for a wrong argument.
Diagnostic unavailable(const Error& error);

/// Gives what a source is asked for. Who keeps a value fresh makes no difference to that.
Reference as_fetched(Reference reference);

/// Tells `trace_must_withhold` of a call that reads `reference`. A Resolver does this for the calls that it serves.
void note_for_trace(const Reference& reference, const Site& site);
/// Whether the trace must hide one of `references`, since a call made it from a secret.
bool trace_must_withhold(std::span<const Reference> references);

/// Whether the present credentials may read a reference.
struct ReadPermission {
  enum class Verdict { kAllowed, kDenied, kUnknown };

  Verdict verdict;
  /// What is lacking, or why nobody can tell. It may quote the reference.
  std::string reason;
};

/// One cluster of one service, or another place that answers references.
class Source {
 public:
  enum class Schedule {
    kTogether,  ///< It fetches on its own thread, beside the round's other sources.
    kAlone,     ///< It fetches on the resolver's thread, so it may prompt or use other sources.
  };

  virtual ~Source() = default;

  /// Gives one result for each reference, in order. An Error stands for the failure of them all.
  virtual std::vector<Result> fetch(std::span<const Reference> references) = 0;
  virtual Schedule schedule() const { return Schedule::kTogether; }

  /// Gives one verdict for each reference, in order, with no secret read and nothing issued.
  virtual std::vector<ReadPermission> check(std::span<const Reference> references);

  /// Takes back what an issue gave. Throws if that stays valid.
  virtual void revoke(const Reference& /*reference*/, const SourceAnswer& /*answer*/) {}
};

/// The sources of a process. Each is made when a reference first names it, so an unused one needs no settings.
class Sources {
 public:
  using Factory = std::function<std::shared_ptr<Source>(const std::string& cluster)>;

  void add(const std::string& name, Factory factory);
  /// Has `stand_in` answer every name from then on.
  void replace_all(std::shared_ptr<Source> stand_in) { stand_in_ = std::move(stand_in); }
  /// Makes the source if need be. A factory may itself get other sources.
  Source& get(const std::string& name, const std::string& cluster) { return *share(name, cluster); }
  /// Gives the source for a use during which another thread may close it.
  std::shared_ptr<Source> share(const std::string& name, const std::string& cluster);
  /// Drops a source, so that the next `get` makes it anew.
  void close(const std::string& name, const std::string& cluster) { made_.erase({name, cluster}); }

 private:
  std::map<std::string, Factory> factories_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Source>> made_;
  std::shared_ptr<Source> stand_in_;
};

enum class Handling {
  kFetch,
  kLeave,  ///< The reference is not read in this run: the call gives an Unknown with one hole.
};

using FetchPolicy = std::function<Handling(const Reference&)>;

/// A reference that a settled evaluation read, with the first call that asked for it.
struct Use {
  Reference reference;
  Site site;
  Handling handling;
  std::optional<Lease> lease;
};

struct Outcome {
  Value value;
  std::vector<Use> used;
};

/// One run of evaluations. Answers, files and random values stay the same for as long as it lives.
class Resolver {
 public:
  /// With no policy, everything is fetched.
  explicit Resolver(Sources& sources, FetchPolicy policy = {});

  /// Calls `evaluate` until it lacks nothing, and gives the last call's result. Throws one Error that names every
  /// reference that failed. Issues wait until all plain reads have succeeded.
  Outcome settle(FunctionRef<Value(Reader&)> evaluate);

  /// All that the run fetched, whether or not `settle` then failed.
  const std::map<Reference, Result>& results() const { return results_; }

  /// Whether the run has asked for an issue that it has not revoked.
  bool has_issued() const { return !issued_.empty(); }
  /// Revokes all that the run issued. Gives a warning for each that stays valid.
  std::vector<Diagnostic> revoke_issued();

 private:
  class Round;
  /// References, each with the first call that asked for it.
  using Wanted = std::map<Reference, Site>;

  void fetch(const Wanted& wanted, size_t round);

  Sources& sources_;
  FetchPolicy policy_;
  std::map<Reference, Result> results_;
  Wanted issued_;
  std::map<std::string, Value> files_;
  std::map<std::string, Value> made_once_;
};

}  // namespace inlay::resolve
