#pragma once
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "resolve/source.h"
#include "value/reader.h"

namespace inlay::resolve {

enum class Handling {
  kFetch,
  kLeave,  ///< Not read in this run: the call gives an Unknown with one hole.
};

using Policy = std::function<Handling(const Reference&)>;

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

/// One run. It evaluates, fetches together all that the evaluation lacked, and evaluates again. Answers, files and
/// random values stay the same for as long as it lives.
class Resolver {
 public:
  /// With no policy, everything is fetched.
  explicit Resolver(Sources& sources, Policy policy = {});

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
  /// Each with the first call that asked for it.
  using Wanted = std::map<Reference, Site>;

  void fetch(const Wanted& wanted);

  Sources& sources_;
  Policy policy_;
  std::map<Reference, Result> results_;
  Wanted issued_;
  std::map<std::string, Value> files_;
  std::map<std::string, Value> made_once_;
};

}  // namespace inlay::resolve
