#pragma once
#include <set>
#include <string>

#include "project/project.h"
#include "resolve/resolver.h"

namespace inlay::project {

/// `2030-01-31T12:00:00Z (in 1h0m0s)`
std::string describe_end(const resolve::Lease& lease);

/// A command's one reading of its sources, which answers for the leases that it takes: unless `keep` is called, they
/// are revoked when the Run ends.
class Run {
 public:
  explicit Run(Session& session, resolve::Policy policy = {});
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// As `Resolver::settle`, for a command that renews nothing. A value that will expire is an Error; under
  /// `-allow-expiring` its end is printed instead. It warns of a `{ watch = true }` that was read once.
  resolve::Outcome settle(FunctionRef<Value(Reader&)> evaluate);
  /// For a command that renews its leases itself.
  resolve::Resolver& resolver() { return resolver_; }

  /// Says that the values were delivered, so that their leases must outlive the command.
  void keep();

 private:
  Session& session_;
  resolve::Resolver resolver_;
  /// Those already warned of.
  std::set<Reference> told_;
  bool kept_ = false;
};

}  // namespace inlay::project
