#include "project/run.h"

#include <algorithm>

#include "sources/vault/vault.h"

namespace inlay::project {
namespace {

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
  return unrenewed(
      use.site.where,
      fmt::format("{} expires at {}{}", sources::describe(use.reference, use.site), resolve::describe_end(*use.lease),
                  use.lease->ends_with_token ? ", with the Vault token that took it" : ""));
}

/// Gives `policy` with `refuse_expiring_issue` for all that it fetches.
resolve::FetchPolicy refusing_expiring_issues(const Session& session, resolve::FetchPolicy policy) {
  return [&session, policy = std::move(policy)](const Reference& reference) {
    const resolve::Handling handling = policy ? policy(reference) : resolve::Handling::kFetch;
    if (handling == resolve::Handling::kFetch) refuse_expiring_issue(session, reference);
    return handling;
  };
}

}  // namespace

void refuse_expiring_issue(const Session& session, const Reference& reference) {
  if (session.allows_expiring() || session.mocked()) return;
  const sources::IssueRules* issue = sources::kind_of(reference).issue;
  if (issue == nullptr || !issue->will_expire(reference)) return;
  throw Error(unrenewed({}, fmt::format("what {} gives has an end, so nothing was issued", reference.path)));
}

SourceReading::SourceReading(Session& session, resolve::FetchPolicy policy)
    : SourceReading(session, session.sources(), std::move(policy)) {}

SourceReading::SourceReading(Session& session, resolve::Sources& sources, resolve::FetchPolicy policy)
    : session_(session), resolver_(sources, refusing_expiring_issues(session, std::move(policy))) {}

SourceReading::~SourceReading() {
  if (kept_) return;
  try {
    for (const Diagnostic& warning : resolver_.revoke_issued()) session_.warn(warning);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): all is revoked, and there is nowhere to print
  }
}

resolve::Outcome SourceReading::settle(FunctionRef<Value(Reader&)> evaluate) {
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

void SourceReading::keep() {
  kept_ = true;
  const bool has_own_token =
      std::ranges::any_of(resolver_.results(), [](const auto& read) { return sources::is_own_token(read.first); });
  if (resolver_.has_issued() || has_own_token) session_.services().shared<sources::VaultClients>().keep_logins();
}

}  // namespace inlay::project
