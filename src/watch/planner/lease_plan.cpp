#include "watch/planner/lease_plan.h"

#include <algorithm>

#include "formats/time.h"
#include "sources/vault/vault.h"

namespace inlay::watch {
namespace {

/// This pause bounds the rate of issues and logins, however short the terms that Vault grants.
constexpr std::chrono::seconds kLeastPause(1);
/// How often the files of a login are looked at.
constexpr std::chrono::seconds kLookPeriod(1);
/// Vault locks an AppRole after five refusals, and forgets them after 15 quiet minutes.
constexpr std::chrono::minutes kLockoutPause(16);
constexpr size_t kMostRenewalsAtOnce = 16;

Time after_part(Time now, Time ends, int numerator, int denominator) {
  return now + std::max<Duration>((ends - now) / denominator * numerator, kLeastPause);
}

Diagnostic last_term(const std::string& address, Time ends) {
  return {.summary = "the Vault token will expire, and inlay cannot get another",
          .detail = fmt::format("it ends at {} at {}",
                                formats::rfc3339_text({std::chrono::system_clock::to_time_t(ends)}), address),
          .hint = "give the cluster an auth block that can log in, or use a periodic token",
          .cause = Cause::kUnavailable};
}

}  // namespace

RenewalTimes RenewalTimes::of(const GrantedTerm& term, Time now) {
  if (term.ends == kNever) return {};
  const Expiry expiry{term.ends, std::chrono::round<std::chrono::seconds>(term.ends - now)};
  if (!term.is_renewable) return {.expiry = expiry, .replace_at = after_part(now, term.ends, 2, 3)};
  return {
      .expiry = expiry, .renew_at = after_part(now, term.ends, 1, 2), .replace_at = after_part(now, term.ends, 5, 6)};
}

void RenewalTimes::take(const VaultOutcome& reply, PlanClock& clock) {
  if (!reply.failure) {
    const Duration before = expiry.length;
    *this = of({reply.term.ends, true}, clock.now);
    // At its maximum Vault still calls a term renewable, and only grants less.
    if (!reply.term.is_renewable || expiry.length < before) replace_at = std::exchange(renew_at, kNever);
  } else if (reply.is_refusal) {
    problem.reset();  // It is revoked, or the token may not renew it, and either way its replacement mends that.
    if (!is_spent) replace_at = clock.now;
  } else {
    problem = reply.failure;
    if (clock.now < expiry.ends) renew_at = retries.next(clock, expiry);
  }
}

bool RenewalTimes::take_renewal(Time now) {
  if (now < renew_at) return false;
  renew_at = kNever;
  return true;
}

bool RenewalTimes::take_replacement(Time now) {
  if (now < replace_at) return false;
  replace_at = kNever;
  is_spent = true;
  return true;
}

void LeasePlan::track(const Reference& reference, const resolve::Lease& lease, uint64_t token) {
  TrackedLease& held = leases_[reference] = {.id = lease.id, .is_bound = lease.bound_to_token};
  if (!sources::is_own_token(reference)) {
    held.times = RenewalTimes::of({lease.ends, lease.renewable}, clock_.now);
    // What is only read, such as a static role's password, is the same until its end.
    if (reference.effect == Effect::kRead) held.times.replace_at = std::max(lease.ends, clock_.now) + kLeastPause;
  }
  // A login while the answer was on its way leaves it with the token before.
  if (held.is_bound && std::max<uint64_t>(token, 1) < token_number(reference.cluster)) {
    held.is_bound = false;
    held.times.replace_at = clock_.now;
  }
  schedule(reference, held);
}

void LeasePlan::forget(const Reference& reference) {
  if (leases_.erase(reference) == 0) return;
  troubled_.erase(reference);
  agenda_.set(reference, kNever);
}

void LeasePlan::keep_tokens_of(const std::set<std::string>& clusters) {
  std::erase_if(tokens_, [&](const auto& token) { return !clusters.contains(token.first); });
}

uint64_t LeasePlan::token_number(const std::string& cluster) const {
  const auto token = tokens_.find(cluster);
  return token == tokens_.end() ? 0 : token->second.seen.number;
}

bool LeasePlan::take(const TokenSeen& seen) {
  const auto [entry, is_first] = tokens_.try_emplace(seen.client);
  TrackedToken& token = entry->second;
  const bool is_new = seen.number != token.seen.number;
  if (is_new) {
    const bool had_one = token.seen.number != 0;
    if (had_one) replace_bound_leases(seen.client, token.ends());
    token = {.next_try = had_one ? clock_.now + kLeastPause : Time(), .is_asking = token.is_asking};
  }
  if (seen.risks_lockout && !token.seen.risks_lockout) token.next_try = clock_.now + kLockoutPause;
  token.seen = seen;
  if (seen.term && !token.times) token.times = RenewalTimes::of(*seen.term, clock_.now);
  return is_new && !is_first;
}

/// Vault ends a lease or a child token with the token that took it. That token is left to run out, so that programs
/// have time to reload.
void LeasePlan::replace_bound_leases(const std::string& cluster, Time token_end) {
  for (auto& [reference, held] : leases_) {
    if (reference.cluster != cluster || !std::exchange(held.is_bound, false)) continue;
    held.last_end = token_end;
    held.times.replace_at = clock_.now;
    schedule(reference, held);
  }
}

void LeasePlan::take(const TokenTended& event) {
  const auto found = tokens_.find(event.asked.client);
  if (found == tokens_.end()) return;
  TrackedToken& token = found->second;
  const bool is_of_present_token = event.asked.number == token.seen.number;
  if (event.asked.step == TendToken::Step::kRenew) {
    if (is_of_present_token && token.times) token.times->take(event.reply, clock_);
    return;
  }
  token.is_asking = false;
  if (!is_of_present_token) return;
  if (event.asked.step == TendToken::Step::kLogIn) token.login_failure = event.reply.failure;
  token.next_try = token.seen.risks_lockout ? clock_.now + kLockoutPause
                                            : token.retries.next(clock_, token.times ? token.times->expiry : Expiry());
}

bool LeasePlan::take(const LeaseRenewed& event) {
  const Reference& reference = event.asked.reference;
  --renewals_[reference.cluster].under_way;
  const auto found = leases_.find(reference);
  if (found == leases_.end() || found->second.id != event.asked.id) return false;
  TrackedLease& held = found->second;
  // No renewal takes a lease past the end of a token that has been replaced.
  const bool is_doomed = !held.is_bound && (held.times.is_spent || held.times.replace_at <= clock_.now);
  if (is_doomed) return false;
  held.times.take(event.reply, clock_);
  schedule(reference, held);
  return !event.reply.failure;
}

std::optional<TendToken::Step> LeasePlan::TrackedToken::step_wanted() const {
  if (seen.can_log_in && (is_spent() || seen.needs_login)) return TendToken::Step::kLogIn;
  if (seen.number != 0 && !times) return TendToken::Step::kLookUp;
  return std::nullopt;
}

void LeasePlan::tend(TrackedToken& token, WatchActions& actions) {
  const auto ask = [&](TendToken::Step step) {
    actions.emplace_back(TendToken{token.seen.client, step, token.seen.number});
  };
  if (token.times && token.times->take_renewal(clock_.now)) ask(TendToken::Step::kRenew);
  if (token.times) token.times->take_replacement(clock_.now);
  if (token.is_asking) return;

  std::optional<TendToken::Step> step = token.step_wanted();
  const bool reads_files = token.seen.is_from_file || step == TendToken::Step::kLogIn;
  if (reads_files) next_look_ = std::min(next_look_, clock_.now + kLookPeriod);
  const bool has_news = std::exchange(token.seen.has_new_credentials, false) && reads_files;
  if (has_news) step = TendToken::Step::kLogIn;
  if (!step || (!has_news && clock_.now < token.next_try)) return;
  token.is_asking = true;
  ask(*step);
}

void LeasePlan::schedule(const Reference& reference, const TrackedLease& lease) {
  const Time ends = end_of(reference);
  agenda_.set(reference, std::min(lease.times.due(), lease.times.is_spent && clock_.now < ends ? ends : kNever));
  if (lease.times.is_spent || lease.times.problem) {
    troubled_.insert(reference);
  } else {
    troubled_.erase(reference);
  }
}

std::vector<LeasePlan::Spent> LeasePlan::plan(WatchActions& actions) {
  if (next_look_ <= clock_.now) {
    next_look_ = kNever;
    actions.emplace_back(LookAtTokens());
  }
  for (auto& [client, token] : tokens_) tend(token, actions);

  std::vector<Spent> spent;
  for (const Reference& reference : agenda_.take_due(clock_.now)) {
    TrackedLease& held = leases_.at(reference);
    if (held.times.take_renewal(clock_.now)) renewals_[reference.cluster].waiting.push_back({reference, held.id});
    if (held.times.take_replacement(clock_.now))
      spent.push_back({reference, {end_of(reference), held.times.expiry.length}});
    schedule(reference, held);
  }
  for (auto& [cluster, queue] : renewals_) {
    for (; !queue.waiting.empty() && queue.under_way < kMostRenewalsAtOnce; queue.waiting.pop_front()) {
      const auto held = leases_.find(queue.waiting.front().reference);
      if (held == leases_.end() || held->second.id != queue.waiting.front().id) continue;
      ++queue.under_way;
      actions.emplace_back(std::move(queue.waiting.front()));
    }
  }
  return spent;
}

Time LeasePlan::due() const {
  Time due = std::min(next_look_, agenda_.first());
  for (const auto& [client, token] : tokens_) {
    if (token.times) due = std::min(due, token.times->due());
    if (!token.is_asking && token.step_wanted()) due = std::min(due, token.next_try);
  }
  return due;
}

Time LeasePlan::end_of(const Reference& reference) const {
  const auto found = leases_.find(reference);
  if (found == leases_.end()) return kNever;
  const TrackedLease& held = found->second;
  const auto token = tokens_.find(reference.cluster);
  return std::min(held.times.expiry.ends,
                  held.is_bound && token != tokens_.end() ? token->second.ends() : held.last_end);
}

bool LeasePlan::is_bound_to_token(const Reference& reference) const {
  const auto found = leases_.find(reference);
  return found != leases_.end() && found->second.is_bound;
}

Time LeasePlan::first_lease_end() const {
  Time first = kNever;
  for (const auto& [reference, held] : leases_) first = std::min(first, end_of(reference));
  return first;
}

Time LeasePlan::first_token_end() const {
  Time first = kNever;
  for (const auto& [client, token] : tokens_) first = std::min(first, token.ends());
  return first;
}

std::vector<Reference> LeasePlan::ended() const {
  std::vector<Reference> all;
  for (const Reference& reference : troubled_) {
    if (reference.effect == Effect::kIssue && end_of(reference) <= clock_.now) all.push_back(reference);
  }
  return all;
}

std::vector<Diagnostic> LeasePlan::problems() const {
  std::vector<Diagnostic> found;
  for (const auto& [client, token] : tokens_) {
    const bool wants_login = token.step_wanted() == TendToken::Step::kLogIn || token.seen.is_from_file;
    if (token.login_failure && wants_login) found.push_back(*token.login_failure);
    if (token.times && token.times->problem) found.push_back(*token.times->problem);
    if (token.is_spent() && !token.seen.can_log_in) found.push_back(last_term(token.seen.address, token.ends()));
  }
  for (const Reference& reference : troubled_) {
    if (const auto& problem = leases_.at(reference).times.problem) found.push_back(*problem);
  }
  return found;
}

}  // namespace inlay::watch
