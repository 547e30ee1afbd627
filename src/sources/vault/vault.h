#pragma once
#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "net/net.h"
#include "sources/sources.h"

/// Vault and OpenBao: stored secrets, issued credentials and logins. Other folders use `VaultClients` below.
namespace inlay::sources {

extern const Service kVaultService;

/// Whether `reference` is that of `vault_token()`, whose answer changes with each login.
inline bool is_own_token(const Reference& reference) { return reference.source == "vault_token"; }

/// The option `connection` of `vault()`, through which Ansible's lookups name a Vault and who they are to it.
using CallConnection = std::map<std::string, std::string>;

/// How long a token or a lease holds.
struct LeaseTerm {
  /// Unset for a term that never ends.
  std::optional<std::chrono::system_clock::time_point> ends;
  bool renewable = false;
};

/// One Vault cluster's HTTP API. It tries to log in before its first request, and later only when it is told to.
/// Threads that take turns may share it.
class VaultClient {
 public:
  /// Where the client's token comes from.
  enum class Login { kGiven, kFromFile, kByMethod };

  explicit VaultClient(ServiceSettings settings);

  const std::string& address() const { return http_.address(); }
  /// Whether `address`, as a file names it, is this cluster's. Nothing is ever sent to a file's address.
  bool is_at(std::string_view address) const { return net::same_address(address, this->address()); }
  /// Gives false until the first request.
  bool has_token() const { return token_ && !token_->empty(); }
  net::Client& http() { return http_; }

  /// Makes a request with the token and the namespace. `path` follows `/v1/` and is not yet escaped; a null `body` is
  /// none. Throws if it would spend the last use of a token that holds a lease.
  net::HttpRequest request(std::string method, std::string_view path, const Value& body = {},
                           const net::UrlQuery& query = {});
  /// Makes a GET of what Vault shows to everybody.
  net::HttpRequest anonymous_request(std::string_view path) const { return request_as("", "GET", path, {}); }
  /// Sends one request and gives the JSON of its reply, or null for an empty one. Throws `failure`.
  Value call(std::string method, std::string_view path, const Value& body = {},
             net::Repeat repeat = net::Repeat::kSafe);

  /// Gives the JSON of a response, or null for an empty one. Throws `failure`.
  Value reply_in(const net::HttpResponse& response, std::string_view path) const;
  /// Notes that the token was not refused `path`, as `reply_in` does. A later refusal may mean that it was revoked.
  void note_granted(std::string_view path) const { token_state_.granted_paths.emplace(path); }
  /// Says why a request for `path` failed. Of the body it quotes only `errors`.
  Diagnostic failure(const net::HttpResponse& response, std::string_view path) const;

  /// Whether the last failure was Vault's own refusal, which another try would not change.
  bool was_refused() const { return was_refused_; }
  bool has_settings(const ServiceSettings& settings) const { return settings == settings_; }

  Login login() const;
  /// Whether the login failed, or the token seems to be of no more use.
  bool needs_login() const { return login_failure_ || token_state_.is_spent; }
  /// Whether a file of the auth block has changed since the last login was tried.
  bool has_new_credentials() const;
  /// Whether the last login was refused, and more refusals would make Vault lock the role.
  bool risks_lockout() const;
  /// Logs in, and gives whether the token is now another. The old token stays valid, and stays in use if this throws.
  bool log_in_again();

  /// Counts the tokens that the client has had, and so tells one from the next. It is 0 while there is none.
  uint64_t token_number() const { return has_token() ? std::max<uint64_t>(tokens_used_, 1) : 0; }
  /// Gives the token itself, once Vault has told its term or refused to.
  std::string own_token();
  /// Gives what `token_term` has learnt so far. A token that may not look itself up is taken never to end.
  std::optional<LeaseTerm> known_token_term() const;
  /// Gives nothing if the token may not look itself up.
  std::optional<LeaseTerm> token_term();
  LeaseTerm renew_token();
  /// Says that the token takes a lease, and learns the token's term and its uses. Vault revokes a token's leases with
  /// its last use, so call this before the issue where that is possible. Throws if no use is left.
  void hold_lease();
  /// Says that something which the token took must outlive this process.
  void keep_token() { token_kept_ = true; }
  /// Ends the token, and with it every lease that it took, if this client's own login made it and it is not kept. Gives
  /// whether it did.
  bool log_out();

  /// Renews a lease. A term shorter than the one before means that the lease nears its maximum.
  LeaseTerm renew(const std::string& lease_id);
  void revoke(const std::string& lease_id);

 private:
  /// What is known of the token in use. A new token starts afresh.
  struct TokenState {
    std::optional<LeaseTerm> term;
    bool may_look_itself_up = true;
    /// Unset if the token's uses are unlimited or unknown.
    std::optional<int64_t> uses_left;
    bool holds_lease = false;
    bool is_spent = false;
    std::set<std::string, std::less<>> granted_paths;
  };

  void spend_use(std::string_view path);
  [[noreturn]] void refuse_last_use();
  void use_token(std::string token, TokenState state);
  const std::string& token();
  void look_token_up();
  void log_in();
  Value login_body();
  std::string login_credential(const std::string& key, const std::string& usual_file = {}) const;
  void remove_credential_file();
  /// Gives the token that `given` is, or wraps.
  std::string usable_token(const std::string& given);
  void check_wrapping_path(const std::string& wrapping_token);
  std::string unwrapped(const std::string& given, std::string_view part, std::string_view field);
  net::HttpRequest request_as(const std::string& token, std::string method, std::string_view path,
                              const Value& body) const;
  net::HttpResponse send_login(std::string_view path, const std::string& token, const Value& body);

  ServiceSettings settings_;
  /// The headers that the settings add to every request, such as a gateway's.
  net::Headers headers_;
  net::Client http_;
  /// Held for a login, and while the token is looked up.
  std::recursive_mutex token_mutex_;
  std::optional<std::string> token_;
  uint64_t tokens_used_ = 0;
  std::optional<Error> login_failure_;
  mutable TokenState token_state_;
  /// What the auth block's files held at the last login.
  std::optional<std::string> credential_files_;
  /// A wrapping token, which works once, and the secret id or token that it held.
  std::pair<std::string, std::string> unwrapped_;
  /// The file that `remove_file` has removed, and the credential that it held.
  std::pair<std::string, std::string> removed_;
  mutable bool was_refused_ = false;
  bool login_refused_ = false;
  bool logged_in_ = false;
  bool logged_out_ = false;
  bool token_kept_ = false;
};

/// The Vault clients of a process, which all its sources and commands share. Get it with `Services::shared`.
class VaultClients {
 public:
  explicit VaultClients(Services& services) : services_(services) {}
  VaultClients(const VaultClients&) = delete;
  VaultClients& operator=(const VaultClients&) = delete;
  /// Logs out of each Vault whose client nobody has adopted.
  ~VaultClients();

  VaultClient& get(const std::string& cluster);
  /// Gives the client of a call that has a connection of its own. Throws if a cluster's token would go to another
  /// address.
  VaultClient& get(const std::string& cluster, const CallConnection& connection);
  /// The clients made so far, by cluster. One for a call's own connection has a name that no cluster has.
  const std::map<std::string, std::shared_ptr<VaultClient>>& all() const { return clients_; }

  /// Shares, with its login, each client of `other` that has the settings which one of ours would have. Gives their
  /// clusters.
  std::set<std::string> adopt(const VaultClients& other);
  /// Says that leases must outlive this process, and so must the tokens that took them. It passes over a
  /// client that is shared.
  void keep_logins();

 private:
  ServiceSettings settings_of(const std::string& cluster);
  /// The cluster that has the address of `connection`. Of several, one that has its namespace too wins.
  std::optional<std::string> cluster_at(const CallConnection& connection);

  Services& services_;
  std::map<std::string, std::shared_ptr<VaultClient>> clients_;
};

}  // namespace inlay::sources
