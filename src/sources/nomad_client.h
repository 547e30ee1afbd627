#pragma once
#include <string>

#include "base/error.h"
#include "net/http.h"
#include "net/url.h"
#include "sources/settings.h"
#include "value/reference.h"

namespace inlay::sources {

inline constexpr size_t kLongestVariablePath = 128;

/// Whether Nomad takes it for the path of a variable.
bool is_variable_path(std::string_view path);

/// `name`, or `default` if that is empty. Throws for `*`, which only a listing takes.
std::string one_namespace(const std::string& name);

/// The `region` to ask for. To Nomad, a job's region `global` means the agent's own, which is the empty one here.
inline std::string region_of_job(const std::string& region) { return region == "global" ? "" : region; }

/// Nomad's HTTP API.
class NomadClient {
 public:
  explicit NomadClient(NomadSettings settings);

  const NomadSettings& settings() const { return settings_; }
  const std::string& address() const { return http_.address(); }
  net::Client& http() { return http_; }

  /// As `one_namespace`, for `own` or else the settings' namespace.
  std::string namespace_for(const std::string& own) const {
    return one_namespace(own.empty() ? settings_.name_space : own);
  }
  /// The namespace and the region in which to read `reference`.
  net::Query scope_of(const Reference& reference) const;

  /// A request with the token. `path` follows `/v1/` and is escaped. The settings' `namespace` and `region` are added
  /// unless `query` has its own. Only a GET counts as safe to repeat: change `repeat` for another that is.
  net::Request request(std::string method, std::string_view path, net::Query query = {}, std::string body = {}) const;
  net::Response send(const net::Request& request) { return http_.send(request); }

  /// Why `what`, such as `variable "a/b"`, failed: unreachable, forbidden, or the status. Never quotes the body.
  Diagnostic failure(const net::Response& response, std::string_view what) const;

 private:
  NomadSettings settings_;
  net::Client http_;
};

}  // namespace inlay::sources
