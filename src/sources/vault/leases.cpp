#include "sources/vault/leases.h"

#include <algorithm>

#include "base/strings.h"
#include "base/time.h"
#include "crypto/encoding.h"
#include "formats/ssh_wire.h"
#include "formats/time.h"
#include "sources/vault/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

using std::chrono::seconds;
using WallTime = LeaseKeeper::WallTime;

/// This pause bounds the rate of issues and logins, however short the terms that Vault grants.
constexpr seconds kLeastPause(1);
/// How often the files of a login are looked at.
constexpr seconds kLookPeriod(1);
/// Vault locks an AppRole after five refusals, and forgets them after 15 quiet minutes.
constexpr std::chrono::minutes kLockoutPause(16);

WallTime now() { return std::chrono::system_clock::now(); }

WallTime after_part(WallTime ends, int numerator, int denominator) {
  return now() + std::max<WallTime::duration>((ends - now()) / denominator * numerator, kLeastPause);
}

Diagnostic last_term(const VaultClient& vault, WallTime ends) {
  return {.summary = "the Vault token will expire, and inlay cannot get another",
          .detail = fmt::format("it ends at {} at {}",
                                formats::rfc3339_text({std::chrono::system_clock::to_time_t(ends)}), vault.address()),
          .hint = "give the cluster an auth block that can log in, or use a periodic token",
          .cause = Cause::kUnavailable};
}

struct CertificateType {
  std::string_view prefix;
  /// How many fields the public key of this type consists of.
  size_t key_parts;
};

constexpr CertificateType kCertificateTypes[] = {{"ssh-rsa-cert", 2}, {"ssh-dss-cert", 4}, {"ssh-ed25519-cert", 1},
                                                 {"ecdsa-sha2-", 2},  {"sk-ecdsa-", 3},    {"sk-ssh-ed25519-", 2}};

/// Gives the Unix time at which an OpenSSH certificate, `TYPE BASE64`, ends. Gives nothing for one that is valid for
/// ever, and for any other text.
std::optional<int64_t> end_of_ssh_certificate(std::string_view line) {
  const std::vector<std::string_view> words = split(trim(line), " ");
  const auto* type = std::ranges::find_if(kCertificateTypes,
                                          [&](const CertificateType& one) { return words[0].starts_with(one.prefix); });
  if (words.size() < 2 || type == std::end(kCertificateTypes)) return std::nullopt;

  const std::string bytes = crypto::from_base64(words[1]).value_or("");
  formats::SshWireReader fields(bytes);
  fields.skip_fields(2 + type->key_parts);  // The type, a nonce and the key.
  fields.number(8);                         // The serial number.
  fields.number(4);                         // Whether it is a user's or a host's.
  fields.skip_fields(2);                    // The key's id and the principals.
  fields.number(8);                         // The start.
  const uint64_t end = fields.number(8);
  if (fields.is_cut_short()) throw Error({.summary = "its SSH certificate is cut short"});
  return end > INT64_MAX ? std::nullopt : std::optional(static_cast<int64_t>(end));
}

}  // namespace

std::optional<resolve::Lease> lease_of(const Value& reply) {
  std::optional<resolve::Lease> lease;
  const auto end_by = [&](std::chrono::system_clock::time_point ends) {
    if (!lease || ends < lease->ends) lease = {.ends = ends};
  };
  const auto is_positive = [](const Value& number) { return number.is_integer() && number.as_integer() > 0; };

  const Value& data = reply["data"];
  const std::string id = text_or_empty(reply["lease_id"]);
  for (const Value* length : {&reply["lease_duration"], &reply["auth"]["lease_duration"], &data["secret_id_ttl"]}) {
    if (is_positive(*length)) end_by(moment_after(length->as_integer(), now()));
  }
  const bool rotates = data.find("rotation_period") != nullptr || data.find("rotation_schedule") != nullptr;
  const bool is_identity_token = data["token"].is_text() && data["client_id"].is_text();
  if ((rotates || is_identity_token) && data["ttl"].is_integer()) end_by(moment_after(data["ttl"].as_integer(), now()));
  for (const Value* time : {&data["expiration"], &data["expires_at_seconds"]}) {
    if (is_positive(*time)) end_by(moment_after(time->as_integer()));
  }
  if (const auto time = end_of_ssh_certificate(text_or_empty(data["signed_key"]))) end_by(moment_after(*time));
  if (!id.empty() && !lease) end_by(moment_after(0, now()));
  if (lease) {
    const Value& is_orphan = reply["auth"]["orphan"];
    lease->bound_to_token = !id.empty() || (is_orphan.is_bool() && !is_orphan.as_bool());
    lease->id = id;
    lease->renewable = !id.empty() && reply["renewable"].is_bool() && reply["renewable"].as_bool();
  }
  return lease;
}

LeaseKeeper::Renewal LeaseKeeper::Renewal::until(WallTime ends, bool renewable) {
  if (ends == WallTime::max()) return {};
  return {.ends = ends,
          .length = std::chrono::round<seconds>(ends - now()),
          .renews = renewable,
          .due = renewable ? after_part(ends, 1, 2) : after_part(ends, 2, 3)};
}

void LeaseKeeper::Renewal::extend(WallTime new_end, bool renewable) {
  const seconds before = length;
  *this = until(new_end, true);
  // At its maximum Vault still calls a term renewable, and only grants less.
  renews = renewable && length >= before;
}

void LeaseKeeper::Renewal::try_later(const Error& error) {
  problem = error.first();
  const WallTime last_moment = ends - WallTime::duration(length) / 6;
  due = std::min(now() + back_off.next(), last_moment);
  renews = due < last_moment;
}

void LeaseKeeper::track(const Reference& reference, const resolve::Lease& lease) {
  Renewal renewal = Renewal::until(lease.ends, lease.renewable);
  // What is only read, such as a static role's password, is the same until its end.
  if (reference.effect == Effect::kRead) renewal.due = std::max(lease.ends, now()) + kLeastPause;
  leases_[reference] = {lease, renewal};
}

void LeaseKeeper::keep_only(const std::set<std::string>& clusters) {
  std::erase_if(tokens_, [&](const auto& token) { return !clusters.contains(token.first); });
  std::erase_if(leases_, [&](const auto& held) { return !clusters.contains(held.first.cluster); });
}

const resolve::Lease* LeaseKeeper::lease(const Reference& reference) const {
  const auto held = leases_.find(reference);
  return held == leases_.end() ? nullptr : &held->second.lease;
}

std::vector<Reference> LeaseKeeper::maintain(Services& services) {
  auto& vaults = services.shared<VaultClients>();
  next_look_ = vaults.all().empty() ? WallTime::max() : now() + kLookPeriod;
  for (auto& [cluster, vault] : vaults.all()) maintain_token(cluster, vault);

  std::vector<Reference> spent;
  for (auto& [reference, held] : leases_) {
    if (held.renewal.renews && held.renewal.due <= now()) renew(held, vaults.get(reference.cluster));
    if (!held.renewal.renews && held.renewal.due <= now()) {
      held.renewal = {};
      spent.push_back(reference);
    } else if (held.lease.bound_to_token && held.renewal.ends != WallTime::max()) {
      const WallTime token_end = tokens_[reference.cluster].renewal.value_or(Renewal()).ends;
      held.lease.ends = std::min(held.renewal.ends, token_end);
      held.lease.ends_with_token = token_end < held.renewal.ends;
    }
  }
  return spent;
}

void LeaseKeeper::renew(TrackedLease& held, VaultClient& vault) {
  try {
    const LeaseTerm term = vault.renew(held.lease.id);
    held.renewal.extend(term.ends.value_or(now()), term.renewable);
  } catch (const Error& error) {
    if (!vault.was_refused()) return held.renewal.try_later(error);
    held.renewal.renews = false;  // The lease is revoked, or the token may not renew.
  }
}

void LeaseKeeper::maintain_token(const std::string& cluster, VaultClient& vault) {
  TrackedToken& token = tokens_[cluster];
  if (vault.risks_lockout() && token.next_login == WallTime()) token.next_login = now() + kLockoutPause;
  if (vault.has_token() && !vault.needs_login() && !token.renewal) {
    const LeaseTerm term = vault.token_term().value_or(LeaseTerm());
    token.renewal = Renewal::until(term.ends.value_or(WallTime::max()), term.renewable);
  }
  if (token.renewal && token.renewal->renews && token.renewal->due <= now()) {
    try {
      const LeaseTerm term = vault.renew_token();
      token.renewal->extend(term.ends.value_or(now()), term.renewable);
    } catch (const Error& error) {
      if (vault.was_refused()) {
        token.renewal->renews = false;
      } else {
        token.renewal->try_later(error);
      }
    }
  }

  const bool is_spent = token.renewal && !token.renewal->renews && token.renewal->due <= now();
  const bool is_wanted = is_spent || vault.needs_login();
  const bool has_method = vault.login() == VaultClient::Login::kByMethod;
  const bool has_news = vault.has_new_credentials() && (vault.login() == VaultClient::Login::kFromFile || is_wanted);
  if (has_news || (has_method && is_wanted && token.next_login <= now())) {
    log_in(cluster, vault);
  } else if (!has_method && is_spent) {
    token.problem = last_term(vault, token.renewal->ends);
  }
}

void LeaseKeeper::log_in(const std::string& cluster, VaultClient& vault) {
  TrackedToken& token = tokens_[cluster];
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
    if (reference.cluster == cluster && held.lease.bound_to_token) held.renewal = {.due = now()};
  }
}

WallTime LeaseKeeper::next_due() const {
  WallTime due = next_look_;
  for (const auto& [cluster, token] : tokens_) {
    if (token.renewal && token.renewal->due > now()) due = std::min(due, token.renewal->due);
  }
  for (const auto& [reference, held] : leases_) due = std::min(due, held.renewal.due);
  return due;
}

std::vector<Diagnostic> LeaseKeeper::problems() const {
  std::vector<Diagnostic> found;
  for (const auto& [cluster, token] : tokens_) {
    if (token.problem) found.push_back(*token.problem);
    if (token.renewal && token.renewal->problem) found.push_back(*token.renewal->problem);
  }
  for (const auto& [reference, held] : leases_) {
    if (held.renewal.problem) found.push_back(*held.renewal.problem);
  }
  return found;
}

std::optional<WallTime> LeaseKeeper::first_lease_end() const {
  WallTime first = WallTime::max();
  for (const auto& [reference, held] : leases_) first = std::min(first, held.lease.ends);
  return first == WallTime::max() ? std::nullopt : std::optional(first);
}

std::optional<WallTime> LeaseKeeper::first_token_end() const {
  WallTime first = WallTime::max();
  for (const auto& [cluster, token] : tokens_) {
    if (token.renewal) first = std::min(first, token.renewal->ends);
  }
  return first == WallTime::max() ? std::nullopt : std::optional(first);
}

}  // namespace inlay::sources
