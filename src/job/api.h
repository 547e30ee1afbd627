#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "job/tree.h"
#include "sources/nomad/nomad.h"

namespace inlay::job {

/// Nomad's API, in the namespace and region of one job. As in the nomad program, the job's own beat the client's.
class Api {
 public:
  /// Gives a token that is valid now. It is asked for each request of a client that logged in, since that token ends.
  using Token = std::function<std::string()>;

  Api(sources::NomadClient& client, Identity job, Token token = {});

  const Identity& job() const { return job_; }
  sources::NomadClient& client() { return client_; }
  /// `job/ID`, followed by `rest`.
  std::string job_path(std::string_view rest = {}) const;
  /// The job's page in Nomad's web interface.
  std::string page() const;

  net::HttpRequest request(std::string method, std::string_view path, net::UrlQuery query = {},
                           const Value& body = {}) const;

  enum class Defaults { kLeftOut, kFilledIn };

  /// Has the agent parse a job in HCL. Throws if the token may not ask that.
  net::HttpResponse parse(const std::string& text, Defaults defaults = Defaults::kLeftOut);

  // An object must have `member`, so that a stray `{}` passes neither for success nor for "nothing there". `what` names
  // the thing in an Error.
  Value object_in(const net::HttpResponse& response, std::string_view member) const;
  Value get(std::string_view path, std::string_view member, std::string_view what, net::UrlQuery query = {});
  /// `find` gives null when Nomad says that there is no such thing.
  Value find(std::string_view path, std::string_view member, std::string_view what);
  Value found_in(const net::HttpResponse& response, std::string_view member, std::string_view what);
  /// A list of such objects.
  Value list(std::string_view path, std::string_view member, std::string_view what, net::UrlQuery query = {});

 private:
  Diagnostic failure(const net::HttpResponse& response, std::string_view what) const;

  sources::NomadClient& client_;
  Identity job_;
  Token token_;
};

/// A 404 without the index comes from something other than Nomad's state.
bool is_absence(const net::HttpResponse& response);

/// What inlay needs to know of a release of Nomad. The default is the newest.
struct Release {
  /// From 1.9.7, a template fails when its servers stay away. Before, it tries for ever by default.
  bool limits_retries = true;
  /// Templates have `once` from 1.10.2.
  bool has_once = true;
  /// Tasks have `secret` blocks from 1.11.
  bool has_secret_blocks = true;
  /// The server's `job_tracked_versions`, if it shows that.
  std::optional<size_t> kept_versions;
};

/// Asks the agent for its version. If the token may not read that, what the agent can parse tells.
Release release_of_server(Api& api);

Release release_of_program(const std::string& path);

}  // namespace inlay::job
