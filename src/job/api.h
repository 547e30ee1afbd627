#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "job/tree.h"
#include "sources/nomad_client.h"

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

  net::Request request(std::string method, std::string_view path, net::Query query = {}, const Value& body = {}) const;
  /// The body of a GET, or nothing for a 404. `what` names the thing in an Error.
  std::optional<std::string> find(std::string_view path, std::string_view what, net::Query query = {});
  /// The JSON of a GET for something that must exist.
  Value get(std::string_view path, std::string_view what, net::Query query = {});

 private:
  Diagnostic failure(const net::Response& response, std::string_view what) const;

  sources::NomadClient& client_;
  Identity job_;
};

}  // namespace inlay::job
