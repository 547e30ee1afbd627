#pragma once
#include <chrono>
#include <optional>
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

/// One Vault cluster's HTTP API. It logs in before its first request, once, whether or not that works.
class VaultClient {
 public:
  explicit VaultClient(VaultSettings settings);

  const std::string& address() const { return http_.address(); }
  /// Whether `address`, as a file names it, is this cluster's. Nothing is ever sent to a file's address.
  bool is_at(std::string_view address) const { return net::same_address(address, this->address()); }
  /// False until the first request.
  bool has_token() const { return token_ && !token_->empty(); }
  net::Client& http() { return http_; }

  /// A request with the token and the namespace. `path` follows `/v1/` and is not yet escaped; a null `body` is none.
  net::Request request(std::string method, std::string_view path, const Value& body = {}, const net::Query& query = {});
  /// Sends one request and gives the JSON of its reply, or null for an empty one. Throws `failure`.
  Value call(std::string method, std::string_view path, const Value& body = {},
             net::Repeat repeat = net::Repeat::kSafe);

  /// The JSON of a response, or null for an empty one. Throws `failure`.
  Value reply_in(const net::Response& response, std::string_view path) const;
  /// Why a request for `path` failed: forbidden, sealed, unreachable. Of the body it quotes only `errors`.
  Diagnostic failure(const net::Response& response, std::string_view path) const;

  /// Nothing when the token may not look itself up.
  std::optional<Term> token_term();
  Term renew_token();
  /// Says that something which the token took must outlive this process.
  void keep_token() { token_kept_ = true; }
  /// Ends the token, and with it every lease that it took, if this client's own login made it and it is not kept. Gives
  /// whether it did.
  bool log_out();

  /// A term shorter than the one before means that the lease nears its maximum.
  Term renew(const std::string& lease_id);
  void revoke(const std::string& lease_id);

 private:
  const std::string& token();
  void log_in(const VaultAuth& auth);
  Value credentials(const VaultAuth& auth);
  std::string unwrap_secret_id(const std::string& wrapping_token);
  net::Request request_as(const std::string& token, std::string method, std::string_view path, const Value& body) const;
  Value reply_to_login(std::string_view path, const std::string& token, const Value& body);

  VaultSettings settings_;
  net::Client http_;
  std::optional<std::string> token_;
  std::optional<Error> login_failure_;
  std::optional<Term> token_term_;
  bool logged_in_ = false;
  bool logged_out_ = false;
  bool token_kept_ = false;
};

}  // namespace inlay::sources
