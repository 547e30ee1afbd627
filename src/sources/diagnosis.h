#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "net/net.h"
#include "sources/sources.h"

/// What a service's `DoctorRules` report through.
namespace inlay::sources {

enum class CheckStatus {
  kOk,
  kAbsent,     ///< The thing is not there, and nothing says that it should be.
  kUnchecked,  ///< The thing is there, but trying it would change something or ask a question.
  kWarning,
  kError,
};

/// One thing that `doctor` looked for. It holds no secret.
struct Check {
  std::string name;
  CheckStatus status = CheckStatus::kOk;
  std::string detail;
  Literal hint;
};

/// Collects the checks of one cluster: first that of its server and then, if that answers, that of its token.
class ClusterChecks {
 public:
  ClusterChecks(std::vector<Check>& checks, Services& services, const ClusterBlock& block);

  Services& services() const { return services_; }
  const ClusterBlock& block() const { return block_; }
  /// The name of the next check, such as `vault "pki" token`.
  const std::string& name() const { return name_; }

  void add(CheckStatus status, std::string detail, Literal hint = {});
  /// Passes the server, whose address comes from `origin`. All later checks are about the token.
  void server_answers(net::Client& client, std::string_view origin);
  /// For Consul and Nomad: sends `request` for `status/leader` with no token, and passes the server or throws.
  void check_leader(std::string_view service, net::Client& client, net::HttpRequest request);

  /// Passes the token. `expiration` is the time in RFC 3339 that the server gave, or null.
  void token_is_valid(std::string_view origin, std::string_view rights, const Value& expiration);
  /// For Consul and Nomad: passes the token, and gives true, if `response` says that none is needed.
  bool needs_no_token(const net::HttpResponse& response);
  [[noreturn]] static void refuse_token(std::string_view origin);

 private:
  std::vector<Check>& checks_;
  Services& services_;
  const ClusterBlock& block_;
  std::string name_;
};

/// Describes a token's rights from a list of names, or of objects that have a `Name`.
std::string describe_policies(const Value& policies);

}  // namespace inlay::sources
