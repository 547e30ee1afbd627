#pragma once
#include <set>
#include <string>

#include "project/project.h"
#include "resolve/resolve.h"

namespace inlay::project {

/// Throws for an issue that is sure to be refused for its end, so that it fails before it is made.
void refuse_expiring_issue(const Session& session, const Reference& reference);

/// A command's one reading of its sources, which is responsible for the leases that it takes. Unless `keep` is called,
/// they are revoked when this object ends.
class SourceReading {
 public:
  explicit SourceReading(Session& session, resolve::FetchPolicy policy = {});
  /// This form asks `sources` in place of the session's own.
  SourceReading(Session& session, resolve::Sources& sources, resolve::FetchPolicy policy);
  SourceReading(const SourceReading&) = delete;
  SourceReading& operator=(const SourceReading&) = delete;
  ~SourceReading();

  /// Settles as the Resolver does, for a command that renews nothing. A value that will expire is an Error; under
  /// `-allow-expiring` its end is printed instead. It warns of a `{ watch = true }` that was read once.
  resolve::Outcome settle(FunctionRef<Value(Reader&)> evaluate);
  /// Gives the Resolver, for a command that renews its leases itself.
  resolve::Resolver& resolver() { return resolver_; }
  const resolve::Resolver& resolver() const { return resolver_; }

  /// Says that the values were delivered, so that their leases must outlive the command.
  void keep();

 private:
  Session& session_;
  resolve::Resolver resolver_;
  /// The references that were already warned of.
  std::set<Reference> told_;
  bool kept_ = false;
};

}  // namespace inlay::project
