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
#include "value/reference.h"
#include "value/value.h"

namespace inlay::resolve {

/// The end of an answer that does not hold for ever.
struct Lease {
  /// Empty when there is nothing to renew or revoke, as for most certificates.
  std::string id;
  bool renewable = false;
  std::chrono::system_clock::time_point ends;
  /// It would last longer, but for the token that took it.
  bool ends_with_token = false;
  /// It cannot outlive the token that took it, as a lease with an id and a child token cannot.
  bool bound_to_token = false;
  /// A caching proxy gave it to an earlier run too, so it is not this run's to revoke.
  bool shared = false;
};

struct Answer {
  Value value;
  std::optional<Lease> lease;
};

/// A failure has `Cause::kAbsent` or `Cause::kUnavailable`, and no place: the call gives it one.
using Result = std::variant<Answer, Diagnostic>;

/// Whether the present credentials may read a reference.
struct Access {
  enum class Verdict { kAllowed, kDenied, kUnknown };

  Verdict verdict;
  /// What is lacking, or why nobody can tell. It may quote the reference.
  std::string reason;
};

/// One cluster of one service, or another place that answers references.
class Source {
 public:
  enum class Schedule {
    kTogether,  ///< On its own thread, beside the round's other sources.
    kAlone,     ///< On the resolver's thread, so that it may prompt, or resolve a key through other sources.
  };

  virtual ~Source() = default;

  /// One result for each reference, in order. An Error stands for the failure of them all.
  virtual std::vector<Result> fetch(std::span<const Reference> references) = 0;
  virtual Schedule schedule() const { return Schedule::kTogether; }

  /// One for each reference, in order, with no secret read and nothing issued.
  virtual std::vector<Access> check(std::span<const Reference> references);

  /// Takes back what an issue gave. Throws if that stays valid.
  virtual void revoke(const Reference& /*reference*/, const Answer& /*answer*/) {}
};

/// The sources of a process. Each is made when a reference first names it, so an unused one needs no settings.
class Sources {
 public:
  using Factory = std::function<std::shared_ptr<Source>(const std::string& cluster)>;

  void add(const std::string& name, Factory factory);
  /// Answers every name from then on, in place of its own factory.
  void replace_all(std::shared_ptr<Source> stand_in) { stand_in_ = std::move(stand_in); }
  /// A factory may itself get other sources.
  Source& get(const std::string& name, const std::string& cluster);
  /// Whether it has been made for any cluster.
  bool has_used(std::string_view name) const;

 private:
  std::map<std::string, Factory> factories_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Source>> made_;
  std::shared_ptr<Source> stand_in_;
};

}  // namespace inlay::resolve
