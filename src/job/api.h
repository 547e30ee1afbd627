#pragma once
#include <string>
#include <string_view>

#include "job/tree.h"
#include "sources/nomad/nomad.h"

namespace inlay::job {

/// Nomad's API, in the namespace and region of one job. As in the nomad program, the job's own beat the client's.
class Api {
 public:
  Api(sources::NomadClient& client, Identity job);

  const Identity& job() const { return job_; }
  sources::NomadClient& client() { return client_; }
  /// `job/ID`, followed by `rest`.
  std::string job_path(std::string_view rest = {}) const;
  /// The job's page in Nomad's web interface.
  std::string page() const;

  net::HttpRequest request(std::string method, std::string_view path, net::UrlQuery query = {},
                           const Value& body = {}) const;

  /// Has the agent parse a job in HCL. Throws if the token may not ask that.
  net::HttpResponse parse(const std::string& text);

  // An object must have `member`, so that a stray `{}` passes neither for success nor for "nothing there". `what` names
  // the thing in an Error.
  Value object_in(const net::HttpResponse& response, std::string_view member) const;
  Value get(std::string_view path, std::string_view member, std::string_view what, net::UrlQuery query = {});
  /// Null when Nomad says that there is no such thing.
  Value find(std::string_view path, std::string_view member, std::string_view what);
  /// A list of such objects.
  Value list(std::string_view path, std::string_view member, std::string_view what, net::UrlQuery query = {});

 private:
  Diagnostic failure(const net::HttpResponse& response, std::string_view what) const;

  sources::NomadClient& client_;
  Identity job_;
};

/// A 404 without the index comes from something other than Nomad's state.
bool is_absence(const net::HttpResponse& response);

}  // namespace inlay::job
