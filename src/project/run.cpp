#include "project/run.h"

#include "formats/duration.h"
#include "formats/time.h"
#include "sources/services.h"
#include "sources/table.h"
#include "sources/vault_issue.h"

namespace inlay::project {
namespace {

std::string subject_of(const resolve::Use& use) {
  const bool hidden = use.site.arguments.secret() || (use.site.where && use.site.where.file->secret());
  return hidden ? use.reference.source + "(...)" : sources::describe(use.reference);
}

Diagnostic unrenewed(const Range& where, std::string detail) {
  return {
      .summary = "a value will expire, and nothing will renew it",
      .where = where,
      .detail = std::move(detail),
      .hint =
          "have it renewed, with 'inlay job run -secrets cluster', 'inlay watch' or 'inlay exec'; or accept that with "
          "-allow-expiring",
      .cause = Cause::kUnavailable};
}

Diagnostic expiry(const resolve::Use& use) {
  return unrenewed(use.site.where,
                   fmt::format("{} expires at {}{}", subject_of(use), describe_end(*use.lease),
                               use.lease->ends_with_token ? ", with the Vault token that took it" : ""));
}

/// `policy`, but an issue that is sure to be refused for its end fails before it is made.
resolve::Policy refusing_expiring_issues(const Session& session, resolve::Policy policy) {
  if (session.allows_expiring() || session.mocked()) return policy;
  return [policy = std::move(policy)](const Reference& reference) {
    const resolve::Handling handling = policy ? policy(reference) : resolve::Handling::kFetch;
    if (handling == resolve::Handling::kLeave || !sources::is_expiring_issue(reference)) return handling;
    throw Error(unrenewed({}, fmt::format("what {} gives has an end, so nothing was issued", reference.path)));
  };
}

}  // namespace

std::string describe_end(const resolve::Lease& lease) {
  using std::chrono::seconds;
  const seconds left = std::chrono::round<seconds>(lease.ends - std::chrono::system_clock::now());
  const std::string time = formats::rfc3339_text({std::chrono::system_clock::to_time_t(lease.ends)});
  return fmt::format("{} (in {})", time, formats::duration_text(std::max(left, seconds(0))));
}

Run::Run(Session& session, resolve::Policy policy)
    : session_(session), resolver_(session.sources(), refusing_expiring_issues(session, std::move(policy))) {}

Run::~Run() {
  if (kept_) return;
  try {
    for (const Diagnostic& warning : resolver_.revoke_issued()) session_.warn(warning);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): all is revoked, and there is nowhere to print
  }
}

resolve::Outcome Run::settle(FunctionRef<Value(Reader&)> evaluate) {
  resolve::Outcome outcome = resolver_.settle(evaluate);
  std::vector<Diagnostic> expiring;
  for (const resolve::Use& use : outcome.used) {
    if (use.handling == resolve::Handling::kLeave || !told_.insert(use.reference).second) continue;
    if (use.reference.freshness == Freshness::kWatch) {
      session_.warn(
          {.summary = "this value is read once, though it asks to be watched",
           .where = use.site.where,
           .hint =
               "only a Nomad job and 'inlay watch' keep a value fresh; elsewhere run inlay again, or leave watch out"});
    }
    if (use.lease) expiring.push_back(expiry(use));
  }
  if (!expiring.empty() && !session_.allows_expiring()) {
    told_.clear();
    throw Error::all(std::move(expiring));
  }
  for (const Diagnostic& accepted : expiring) {
    session_.warn({.summary = accepted.summary, .detail = accepted.detail});
  }
  return outcome;
}

void Run::keep() {
  kept_ = true;
  if (resolver_.has_issued()) session_.services().keep_logins();
}

}  // namespace inlay::project
