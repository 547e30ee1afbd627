#pragma once
#include <span>
#include <vector>

#include "sources/vault/vault.h"
#include "watch/clock.h"
#include "watch/planner/messages.h"

/// The planner's actions that ask a server. Each pauses until it has its answer, and gives failures as data.
namespace inlay::watch {

AnswersRead read_answers(ReadAnswers asked, resolve::Sources& sources, const ForwardClock& clock);
LeaseRenewed renew_lease(RenewLease asked, sources::VaultClients& vaults, const ForwardClock& clock);
TokenTended tend_token(TendToken asked, sources::VaultClient& vault, const ForwardClock& clock);
/// Gives a warning for each issue that stays valid.
std::vector<Diagnostic> revoke_issues(std::span<const IssuedAnswer> issues, resolve::Sources& sources);

/// Asks no server.
std::vector<TokenSeen> see_tokens(const sources::VaultClients& vaults, const ForwardClock& clock);

}  // namespace inlay::watch
