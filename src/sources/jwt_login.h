#pragma once
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "net/net.h"
#include "sources/sources.h"

/// The `login "jwt"` block of Consul and Nomad, which trades a JWT for an ACL token.
namespace inlay::sources {

/// How one service spells its `POST /v1/acl/login`.
struct LoginRules {
  /// The service's name in messages.
  std::string_view title;
  /// The members of the request that hold the auth method's name and the JWT.
  std::string_view method_member;
  std::string_view jwt_member;
  net::Connection (*connection)(const ServiceSettings& settings);
  /// Gives the query that says where the auth method is. Null if there is none.
  net::UrlQuery (*scope)(const ServiceSettings& settings) = nullptr;
  /// The header that takes the token in `POST /v1/acl/logout`. It is empty if the service has no such request.
  std::string_view logout_header;
};

/// Throws for a label of a `login` block other than `jwt`.
void check_login_label(const std::string& label);

/// The tokens that this process has logged in for. It logs out when it ends.
class JwtLogins {
 public:
  explicit JwtLogins(Services& /*services*/) {}
  JwtLogins(const JwtLogins&) = delete;
  JwtLogins& operator=(const JwtLogins&) = delete;
  ~JwtLogins();

  /// Puts a token into `settings`, which have a `login` block. The clients of a cluster share one token, and a client
  /// that is made shortly before that ends, or later, gets a new one.
  void add_token(ServiceSettings& settings, const std::string& cluster);

 private:
  struct Granted {
    net::Connection connection;
    std::string token;
    std::optional<std::chrono::system_clock::time_point> ends;
  };

  static Granted log_in(const ServiceSettings& settings);

  std::map<std::pair<const Service*, std::string>, Granted> granted_;
  std::map<std::pair<const Service*, std::string>, std::recursive_mutex> logging_in_;
};

}  // namespace inlay::sources
