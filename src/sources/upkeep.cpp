#include "sources/upkeep.h"

#include "formats/time.h"
#include "sources/services.h"

namespace inlay::sources {
namespace {

using std::chrono::seconds;
using Time = Upkeep::Time;

/// Bounds the rate of issues and logins, however short the terms that Vault grants.
constexpr seconds kLeastPause(1);
/// How often the files of a login are looked at.
constexpr seconds kLookPeriod(1);
/// Vault locks an AppRole after five refusals, and forgets them after 15 quiet minutes.
constexpr std::chrono::minutes kLockoutPause(16);

Time now() { return std::chrono::system_clock::now(); }

Time after_part(Time ends, int numerator, int denominator) {
  return now() + std::max<Time::duration>((ends - now()) / denominator * numerator, kLeastPause);
}

Diagnostic last_term(const VaultClient& vault, Time ends) {
  return {.summary = "the Vault token will expire, and inlay cannot get another",
          .detail = fmt::format("it ends at {} at {}",
                                formats::rfc3339_text({std::chrono::system_clock::to_time_t(ends)}), vault.address()),
          .hint = "give the cluster an auth block that can log in, or use a periodic token",
          .cause = Cause::kUnavailable};
}

}  // namespace

Upkeep::Life Upkeep::Life::until(Time ends, bool renewable) {
  if (ends == Time::max()) return {};
  return {.ends = ends,
          .length = std::chrono::round<seconds>(ends - now()),
          .renews = renewable,
          .due = renewable ? after_part(ends, 1, 2) : after_part(ends, 2, 3)};
}

void Upkeep::Life::extend(Time new_end, bool renewable) {
  const seconds before = length;
  *this = until(new_end, true);
  // At its maximum Vault still calls it renewable, and only grants less.
  renews = renewable && length >= before;
}

void Upkeep::Life::try_later(const Error& error) {
  problem = error.first();
  const Time last_moment = ends - Time::duration(length) / 6;
  due = std::min(now() + back_off.next(), last_moment);
  renews = due < last_moment;
}

void Upkeep::track(const Reference& reference, const resolve::Lease& lease) {
  Life life = Life::until(lease.ends, lease.renewable);
  // What is only read, such as a static role's password, is the same until its end.
  if (reference.effect == Effect::kRead) life.due = std::max(lease.ends, now()) + kLeastPause;
  leases_[reference] = {lease, life};
}

void Upkeep::keep_only(const std::set<std::string>& clusters) {
  std::erase_if(tokens_, [&](const auto& token) { return !clusters.contains(token.first); });
  std::erase_if(leases_, [&](const auto& held) { return !clusters.contains(held.first.cluster); });
}

const resolve::Lease* Upkeep::lease(const Reference& reference) const {
  const auto held = leases_.find(reference);
  return held == leases_.end() ? nullptr : &held->second.lease;
}

std::vector<Reference> Upkeep::tend(Services& services) {
  next_look_ = services.vaults().empty() ? Time::max() : now() + kLookPeriod;
  for (auto& [cluster, vault] : services.vaults()) tend_token(cluster, vault);

  std::vector<Reference> spent;
  for (auto& [reference, held] : leases_) {
    if (held.life.renews && held.life.due <= now()) renew(held, services.vault(reference.cluster));
    if (!held.life.renews && held.life.due <= now()) {
      held.life = {};
      spent.push_back(reference);
    } else if (held.lease.bound_to_token && held.life.ends != Time::max()) {
      const Time token_end = tokens_[reference.cluster].life.value_or(Life()).ends;
      held.lease.ends = std::min(held.life.ends, token_end);
      held.lease.ends_with_token = token_end < held.life.ends;
    }
  }
  return spent;
}

void Upkeep::renew(Held& held, VaultClient& vault) {
  try {
    const Term term = vault.renew(held.lease.id);
    held.life.extend(term.ends.value_or(now()), term.renewable);
  } catch (const Error& error) {
    if (!vault.was_refused()) return held.life.try_later(error);
    held.life.renews = false;  // It is revoked, or the token may not renew.
  }
}

void Upkeep::tend_token(const std::string& cluster, VaultClient& vault) {
  Token& token = tokens_[cluster];
  if (vault.risks_lockout() && token.next_login == Time()) token.next_login = now() + kLockoutPause;
  if (vault.has_token() && !vault.needs_login() && !token.life) {
    const Term term = vault.token_term().value_or(Term());
    token.life = Life::until(term.ends.value_or(Time::max()), term.renewable);
  }
  if (token.life && token.life->renews && token.life->due <= now()) {
    try {
      const Term term = vault.renew_token();
      token.life->extend(term.ends.value_or(now()), term.renewable);
    } catch (const Error& error) {
      if (vault.was_refused()) {
        token.life->renews = false;
      } else {
        token.life->try_later(error);
      }
    }
  }

  const bool is_spent = token.life && !token.life->renews && token.life->due <= now();
  const bool is_wanted = is_spent || vault.needs_login();
  const bool has_method = vault.login() == VaultClient::Login::kByMethod;
  const bool has_news = vault.has_new_credentials() && (vault.login() == VaultClient::Login::kFromFile || is_wanted);
  if (has_news || (has_method && is_wanted && token.next_login <= now())) {
    log_in(cluster, vault);
  } else if (!has_method && is_spent) {
    token.problem = last_term(vault, token.life->ends);
  }
}

void Upkeep::log_in(const std::string& cluster, VaultClient& vault) {
  Token& token = tokens_[cluster];
  try {
    if (!vault.log_in_again()) return;
  } catch (const Error& error) {
    token.problem = error.first();
    token.next_login = vault.risks_lockout() ? now() + kLockoutPause : now() + token.back_off.next();
    return;
  }
  token = {.next_login = now() + kLeastPause};
  // Vault ends a lease or a child token with the token that took it. That token is left to run out, so that programs
  // have time to reload.
  for (auto& [reference, held] : leases_) {
    if (reference.cluster == cluster && held.lease.bound_to_token) held.life = {.due = now()};
  }
}

Time Upkeep::next_due() const {
  Time due = next_look_;
  for (const auto& [cluster, token] : tokens_) {
    if (token.life && token.life->due > now()) due = std::min(due, token.life->due);
  }
  for (const auto& [reference, held] : leases_) due = std::min(due, held.life.due);
  return due;
}

std::vector<Diagnostic> Upkeep::problems() const {
  std::vector<Diagnostic> found;
  for (const auto& [cluster, token] : tokens_) {
    if (token.problem) found.push_back(*token.problem);
    if (token.life && token.life->problem) found.push_back(*token.life->problem);
  }
  for (const auto& [reference, held] : leases_) {
    if (held.life.problem) found.push_back(*held.life.problem);
  }
  return found;
}

std::optional<Time> Upkeep::first_lease_end() const {
  Time first = Time::max();
  for (const auto& [reference, held] : leases_) first = std::min(first, held.lease.ends);
  return first == Time::max() ? std::nullopt : std::optional(first);
}

std::optional<Time> Upkeep::first_token_end() const {
  Time first = Time::max();
  for (const auto& [cluster, token] : tokens_) {
    if (token.life) first = std::min(first, token.life->ends);
  }
  return first == Time::max() ? std::nullopt : std::optional(first);
}

}  // namespace inlay::sources
