#include "job/api.h"

#include "base/strings.h"
#include "formats/json.h"

namespace inlay::job {

Api::Api(sources::NomadClient& client, Identity job) : client_(client), job_(std::move(job)) {
  if (job_.name_space.empty()) job_.name_space = client.settings().name_space;
  // `*` asks for all namespaces in a query, and a shell that has it set for queries also submits jobs.
  if (job_.name_space.empty() || job_.name_space == "*") job_.name_space = "default";
  if (job_.region.empty()) job_.region = client.settings().region;
}

std::string Api::job_path(std::string_view rest) const { return "job/" + net::escape(job_.id).append(rest); }

std::string Api::page() const {
  return fmt::format("{}/ui/jobs/{}@{}", client_.address(), net::escape(job_.id), net::escape(job_.name_space));
}

net::Request Api::request(std::string method, std::string_view path, net::Query query, const Value& body) const {
  query["namespace"] = job_.name_space;
  // To Nomad's register endpoint, a job's region `global` means the agent's own; to the others it would not.
  query["region"] = job_.region == "global" ? "" : job_.region;
  return client_.request(std::move(method), path, std::move(query), body.is_null() ? "" : formats::to_json(body));
}

std::optional<std::string> Api::find(std::string_view path, std::string_view what, net::Query query) {
  net::Response response = client_.send(request("GET", path, std::move(query)));
  if (response.status == 404) return std::nullopt;
  if (!response.ok()) throw Error(failure(response, what));
  return std::move(response.body);
}

Value Api::get(std::string_view path, std::string_view what, net::Query query) {
  const net::Response response = client_.send(request("GET", path, std::move(query)));
  if (!response.ok()) throw Error(failure(response, what));
  return formats::parse_json(response.body);
}

Diagnostic Api::failure(const net::Response& response, std::string_view what) const {
  constexpr size_t kLongestReason = 200;
  Diagnostic failure = client_.failure(response, what);
  // Such as "No path to region". A GET gives Nomad no secret to quote.
  if (response.status == 500 && response.body.size() <= kLongestReason) failure.notes.emplace_back(trim(response.body));
  return failure;
}

}  // namespace inlay::job
