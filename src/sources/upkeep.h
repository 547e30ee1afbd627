#pragma once
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/back_off.h"
#include "resolve/source.h"

namespace inlay::sources {

class Services;
class VaultClient;

/// Keeps Vault tokens and leases alive for a process that stays. It renews each at half its term, logs in again when a
/// token can go no further, and says when an answer must be replaced.
class Upkeep {
 public:
  using Time = std::chrono::system_clock::time_point;

  /// Looks after the lease of a new answer, in place of any earlier one of that reference.
  void track(const Reference& reference, const resolve::Lease& lease);
  /// Lets it run out.
  void forget(const Reference& reference) { leases_.erase(reference); }
  /// Lets the tokens and leases of all other clusters run out.
  void keep_only(const std::set<std::string>& clusters);
  /// As last renewed. Null when it is not tracked.
  const resolve::Lease* lease(const Reference& reference) const;

  /// Does what is due, and throws nothing. Gives the references that must be fetched anew, each once.
  std::vector<Reference> tend(Services& services);
  /// When to call `tend` next. Call it also after each fetch, which may have logged in.
  Time next_due() const;

  /// What fails at present. A detail may quote a lease's path, but never a secret.
  std::vector<Diagnostic> problems() const;
  /// When the first of them ends, unless it is renewed.
  std::optional<Time> first_lease_end() const;
  std::optional<Time> first_token_end() const;

 private:
  /// The course of one token or lease.
  struct Life {
    Time ends = Time::max();
    /// Of the present term.
    std::chrono::seconds length{};
    /// Whether it is renewed when it is due, or else replaced.
    bool renews = false;
    Time due = Time::max();
    BackOff back_off;
    std::optional<Diagnostic> problem;

    static Life until(Time ends, bool renewable);
    void extend(Time new_end, bool renewable);
    /// After a renewal that failed, but was not refused.
    void try_later(const Error& error);
  };

  struct Token {
    /// Nothing until Vault has been asked.
    std::optional<Life> life;
    Time next_login;
    BackOff back_off;
    std::optional<Diagnostic> problem;
  };

  struct Held {
    resolve::Lease lease;
    Life life;
  };

  void tend_token(const std::string& cluster, VaultClient& vault);
  void log_in(const std::string& cluster, VaultClient& vault);
  static void renew(Held& held, VaultClient& vault);

  std::map<std::string, Token> tokens_;
  std::map<Reference, Held> leases_;
  Time next_look_ = Time::max();
};

}  // namespace inlay::sources
