#pragma once
#include <chrono>
#include <optional>
#include <set>
#include <string>

#include "base/error.h"
#include "net/http.h"
#include "net/url.h"
#include "sources/settings.h"
#include "value/value.h"

namespace inlay::sources {

/// How long a token or a lease holds.
struct Term {
  /// Nothing when it never ends.
  std::optional<std::chrono::system_clock::time_point> ends;
  bool renewable = false;
};

/// One Vault cluster's HTTP API. It logs in before its first request, whether or not that works, and later only when
/// told.
class VaultClient {
 public:
  /// Where its token comes from.
  enum class Login { kGiven, kFromFile, kByMethod };

  explicit VaultClient(VaultSettings settings);

  const std::string& address() const { return http_.address(); }
  /// Whether `address`, as a file names it, is this cluster's. Nothing is ever sent to a file's address.
  bool is_at(std::string_view address) const { return net::same_address(address, this->address()); }
  /// False until the first request.
  bool has_token() const { return token_ && !token_->empty(); }
  net::Client& http() { return http_; }

  /// A request with the token and the namespace. `path` follows `/v1/` and is not yet escaped; a null `body` is none.
  /// Throws if it would spend the last use of a token that holds a lease.
  net::Request request(std::string method, std::string_view path, const Value& body = {}, const net::Query& query = {});
  /// A GET of what Vault shows to everybody.
  net::Request anonymous_request(std::string_view path) const { return request_as("", "GET", path, {}); }
  /// Sends one request and gives the JSON of its reply, or null for an empty one. Throws `failure`.
  Value call(std::string method, std::string_view path, const Value& body = {},
             net::Repeat repeat = net::Repeat::kSafe);

  /// The JSON of a response, or null for an empty one. Throws `failure`.
  Value reply_in(const net::Response& response, std::string_view path) const;
  /// Notes that the token was not refused `path`, as `reply_in` does. A later refusal may mean that it was revoked.
  void note_granted(std::string_view path) const { token_state_.granted_paths.emplace(path); }
  /// Why a request for `path` failed: forbidden, sealed, unreachable. Of the body it quotes only `errors`.
  Diagnostic failure(const net::Response& response, std::string_view path) const;

  /// Whether the last failure was Vault's own no, which another try would not change.
  bool was_refused() const { return was_refused_; }
  bool has_settings(const VaultSettings& settings) const { return settings == settings_; }

  Login login() const;
  /// Whether its login failed, or its token seems to be of no more use.
  bool needs_login() const { return login_failure_ || token_state_.is_spent; }
  /// Whether a file of the auth block has changed since the last login was tried.
  bool has_new_credentials() const;
  /// Whether the last login was refused, and more refusals would make Vault lock the role.
  bool risks_lockout() const;
  /// Gives whether the token is now another. The old one stays valid, and stays in use if this throws.
  bool log_in_again();

  /// Nothing when the token may not look itself up.
  std::optional<Term> token_term();
  Term renew_token();
  /// Says that the token takes a lease, and learns the token's term and its uses. Vault revokes a token's leases with
  /// its last use, so call this before the issue where that is possible. Throws if no use is left.
  void hold_lease();
  /// Says that something which the token took must outlive this process.
  void keep_token() { token_kept_ = true; }
  /// Ends the token, and with it every lease that it took, if this client's own login made it and it is not kept. Gives
  /// whether it did.
  bool log_out();

  /// A term shorter than the one before means that the lease nears its maximum.
  Term renew(const std::string& lease_id);
  void revoke(const std::string& lease_id);

 private:
  /// What is known of the token in use. A new token starts afresh.
  struct TokenState {
    std::optional<Term> term;
    bool may_look_itself_up = true;
    /// Nothing when they are unlimited or unknown.
    std::optional<int64_t> uses_left;
    bool holds_lease = false;
    bool is_spent = false;
    std::set<std::string, std::less<>> granted_paths;
  };

  void spend_use(std::string_view path);
  [[noreturn]] void refuse_last_use();
  void use_token(std::string token, TokenState state);
  const std::string& token();
  void log_in(const VaultAuth& auth);
  Value credentials(const VaultAuth& auth);
  std::string unwrap_secret_id(const std::string& wrapping_token);
  net::Request request_as(const std::string& token, std::string method, std::string_view path, const Value& body) const;
  net::Response send_login(std::string_view path, const std::string& token, const Value& body);

  VaultSettings settings_;
  net::Client http_;
  std::optional<std::string> token_;
  std::optional<Error> login_failure_;
  mutable TokenState token_state_;
  /// What the auth block's files held at the last login.
  std::optional<std::string> credential_files_;
  /// A wrapping token, which works once, and the secret id that it held.
  std::pair<std::string, std::string> unwrapped_;
  mutable bool was_refused_ = false;
  bool login_refused_ = false;
  bool logged_in_ = false;
  bool logged_out_ = false;
  bool token_kept_ = false;
};

}  // namespace inlay::sources
