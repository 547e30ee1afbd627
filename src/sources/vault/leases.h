#pragma once
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "resolve/resolve.h"

namespace inlay::sources {

class Services;
class VaultClient;

/// Keeps Vault tokens and leases alive for a process that stays. It renews each at half its term, logs in again when a
/// token can go no further, and says when an answer must be replaced.
class LeaseKeeper {
 public:
  using WallTime = std::chrono::system_clock::time_point;

  /// Looks after the lease of a new answer, in place of any earlier one of that reference.
  void track(const Reference& reference, const resolve::Lease& lease);
  /// Lets the lease of `reference` run out.
  void forget(const Reference& reference) { leases_.erase(reference); }
  /// Lets the tokens and leases of all other clusters run out.
  void keep_only(const std::set<std::string>& clusters);
  /// Gives the lease as it was last renewed, or null if it is not tracked.
  const resolve::Lease* lease(const Reference& reference) const;

  /// Does what is due, and throws nothing. Gives the references that must be fetched anew, each once.
  std::vector<Reference> maintain(Services& services);
  /// When `maintain` is next due. Call `maintain` also after each fetch, which may have logged in.
  WallTime next_due() const;

  /// What fails at present. A detail may quote a lease's path, but never a secret.
  std::vector<Diagnostic> problems() const;
  /// When the first lease, or the first token, ends unless it is renewed.
  std::optional<WallTime> first_lease_end() const;
  std::optional<WallTime> first_token_end() const;

 private:
  /// When one token or lease ends, and when it is next renewed or replaced.
  struct Renewal {
    WallTime ends = WallTime::max();
    /// The length of the present term.
    std::chrono::seconds length{};
    /// Whether it is renewed when it is due, or else replaced.
    bool renews = false;
    WallTime due = WallTime::max();
    BackOff back_off;
    std::optional<Diagnostic> problem;

    static Renewal until(WallTime ends, bool renewable);
    void extend(WallTime new_end, bool renewable);
    /// Plans another try after a renewal that failed but was not refused.
    void try_later(const Error& error);
  };

  struct TrackedToken {
    /// Unset until Vault has been asked.
    std::optional<Renewal> renewal;
    WallTime next_login;
    BackOff back_off;
    std::optional<Diagnostic> problem;
  };

  struct TrackedLease {
    resolve::Lease lease;
    Renewal renewal;
  };

  void maintain_token(const std::string& cluster, VaultClient& vault);
  void log_in(const std::string& cluster, VaultClient& vault);
  static void renew(TrackedLease& held, VaultClient& vault);

  std::map<std::string, TrackedToken> tokens_;
  std::map<Reference, TrackedLease> leases_;
  WallTime next_look_ = WallTime::max();
};

}  // namespace inlay::sources
