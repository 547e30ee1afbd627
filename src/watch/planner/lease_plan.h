#pragma once
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "watch/planner/messages.h"

namespace inlay::watch {

/// When one token or lease is renewed, and when it is replaced. The two are apart, so that a renewal which gets no
/// answer does not put the replacement off.
struct RenewalTimes {
  Expiry expiry;
  Time renew_at = kNever;
  Time replace_at = kNever;
  /// Whether the time to replace it has come.
  bool is_spent = false;
  Retries retries;
  std::optional<Diagnostic> problem;

  static RenewalTimes of(const GrantedTerm& term, Time now);
  /// Takes the reply to a renewal.
  void take(const VaultOutcome& reply, PlanClock& clock);
  /// Each gives true once, when its time has come.
  bool take_renewal(Time now);
  bool take_replacement(Time now);
  Time due() const { return std::min(renew_at, replace_at); }
};

/// Keeps Vault's tokens and leases alive. It renews each at half its term, logs in again when a token can go no
/// further, and says when an answer must be replaced.
class LeasePlan {
 public:
  struct Spent {
    Reference reference;
    Expiry expiry;
  };

  explicit LeasePlan(PlanClock& clock) : clock_(clock) {}

  /// Looks after the lease of a new answer, in place of any earlier one. `token` is what `token_number` gave when the
  /// answer was asked for.
  void track(const Reference& reference, const resolve::Lease& lease, uint64_t token);
  /// Lets the lease run out.
  void forget(const Reference& reference);
  /// Lets the tokens of all other clusters run out.
  void keep_tokens_of(const std::set<std::string>& clusters);
  uint64_t token_number(const std::string& cluster) const;

  /// Gives whether the client has a new token.
  bool take(const TokenSeen& seen);
  void take(const TokenTended& event);
  /// Gives whether the lease has a new term, in which it need not be replaced yet.
  bool take(const LeaseRenewed& event);

  /// Gives the references that must now be fetched anew, each once.
  std::vector<Spent> plan(WatchActions& actions);
  Time due() const;

  bool empty() const { return leases_.empty(); }
  /// When a lease ends unless it is renewed. Without a lease that is `kNever`.
  Time end_of(const Reference& reference) const;
  bool is_bound_to_token(const Reference& reference) const;
  Time first_lease_end() const;
  Time first_token_end() const;
  /// Gives the issues that have ended, and have not been replaced.
  std::vector<Reference> ended() const;
  /// A detail may quote a lease's path, but never a secret.
  std::vector<Diagnostic> problems() const;

 private:
  struct TrackedToken {
    TokenSeen seen;
    /// The times are unset until Vault has told the term.
    std::optional<RenewalTimes> times;
    /// When the next login or lookup may be tried.
    Time next_try;
    Retries retries;
    std::optional<Diagnostic> login_failure;
    bool is_asking = false;

    Time ends() const { return times ? times->expiry.ends : kNever; }
    bool is_spent() const { return times && times->is_spent; }
    std::optional<TendToken::Step> step_wanted() const;
  };

  struct TrackedLease {
    std::string id;
    RenewalTimes times;
    /// Whether Vault ends it with the present token. For an earlier token, `last_end` has that token's end.
    bool is_bound = false;
    Time last_end = kNever;
  };

  struct RenewalQueue {
    std::deque<RenewLease> waiting;
    size_t under_way = 0;
  };

  void replace_bound_leases(const std::string& cluster, Time token_end);
  void tend(TrackedToken& token, WatchActions& actions);
  void schedule(const Reference& reference, const TrackedLease& lease);

  PlanClock& clock_;
  std::map<std::string, TrackedToken> tokens_;
  Time next_look_ = kNever;
  std::map<Reference, TrackedLease, ByAnswer> leases_;
  /// The leases that are spent or whose renewal fails, so that a report of problems need not go through the others.
  ReferenceSet troubled_;
  Agenda<Reference, ByAnswer> agenda_;
  std::map<std::string, RenewalQueue> renewals_;
};

}  // namespace inlay::watch
