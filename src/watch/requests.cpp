#include "watch/requests.h"

#include <algorithm>

#include "value/guard.h"
#include "watch/planner/answer_plan.h"

namespace inlay::watch {
namespace {

/// A renewal that grants no time has ended the term.
GrantedTerm renewed_term(const sources::LeaseTerm& term, const ForwardClock& clock) {
  return {clock.from_calendar(term.ends.value_or(std::chrono::system_clock::now())), term.renewable};
}

VaultOutcome ask_vault(sources::VaultClient& vault, FunctionRef<GrantedTerm()> ask) {
  try {
    return {ask()};
  } catch (const Error& error) {
    return {.failure = error.first(), .is_refusal = vault.was_refused()};
  }
}

}  // namespace

AnswersRead read_answers(ReadAnswers asked, resolve::Sources& sources, const ForwardClock& clock) {
  const Reference& first = asked.references.front();
  std::vector<resolve::Result> results;
  try {
    results = sources.share(first.source, first.cluster)->fetch(asked.references);
  } catch (const Error& error) {
    results.assign(asked.references.size(), resolve::unavailable(error));
  }
  // Opened anew, a source reads its token file or runs its login plugin again.
  if (std::ranges::any_of(results, is_outage)) sources.close(first.source, first.cluster);
  for (resolve::Result& result : results) {
    auto* answer = std::get_if<resolve::SourceAnswer>(&result);
    if (answer != nullptr && answer->lease) answer->lease->ends = clock.from_calendar(answer->lease->ends);
  }
  return {std::move(asked), std::move(results)};
}

LeaseRenewed renew_lease(RenewLease asked, sources::VaultClients& vaults, const ForwardClock& clock) {
  sources::VaultClient& vault = vaults.get(asked.reference.cluster);
  VaultOutcome reply = ask_vault(vault, [&] { return renewed_term(vault.renew(asked.id), clock); });
  return {std::move(asked), std::move(reply)};
}

TokenTended tend_token(TendToken asked, sources::VaultClient& vault, const ForwardClock& clock) {
  VaultOutcome reply = ask_vault(vault, [&] {
    if (asked.step == TendToken::Step::kRenew) return renewed_term(vault.renew_token(), clock);
    if (asked.step == TendToken::Step::kLogIn) vault.log_in_again();
    if (asked.step == TendToken::Step::kLookUp) vault.token_term();
    return GrantedTerm();  // `see_tokens` tells what has come of those two.
  });
  return {std::move(asked), std::move(reply)};
}

std::vector<Diagnostic> revoke_issues(std::span<const IssuedAnswer> issues, resolve::Sources& sources) {
  std::vector<Diagnostic> warnings;
  for (const auto& [reference, site, answer] : issues) {
    try {
      sources.share(reference.source, reference.cluster)->revoke(reference, answer);
    } catch (Error& error) {
      withhold(error, site.arguments, site.where);
      warnings.push_back(error.first());
    }
  }
  return warnings;
}

std::vector<TokenSeen> see_tokens(const sources::VaultClients& vaults, const ForwardClock& clock) {
  using Login = sources::VaultClient::Login;
  std::vector<TokenSeen> all;
  for (const auto& [name, vault] : vaults.all()) {
    TokenSeen& seen = all.emplace_back(TokenSeen{.client = name,
                                                 .address = vault->address(),
                                                 .number = vault->token_number(),
                                                 .can_log_in = vault->login() == Login::kByMethod,
                                                 .is_from_file = vault->login() == Login::kFromFile,
                                                 .needs_login = vault->needs_login(),
                                                 .has_new_credentials = vault->has_new_credentials(),
                                                 .risks_lockout = vault->risks_lockout()});
    if (const std::optional<sources::LeaseTerm> term = vault->known_token_term()) {
      seen.term = {clock.from_calendar(term->ends.value_or(kNever)), term->renewable};
    }
  }
  return all;
}

}  // namespace inlay::watch
