#include "job/api.h"

#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"

namespace inlay::job {
namespace {

void require_member(const Value& object, std::string_view member) {
  if (object.find(member) == nullptr) throw Error({.summary = "it is not what Nomad answers"});
}

}  // namespace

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

Value Api::object_in(const net::Response& response, std::string_view member) const {
  Value object;
  sources::expect_reply(client_.http(), [&] {
    object = formats::parse_json(response.body);
    require_member(object, member);
  });
  return object;
}

Value Api::get(std::string_view path, std::string_view member, std::string_view what, net::Query query) {
  const net::Response response = client_.send(request("GET", path, std::move(query)));
  if (!response.ok()) throw Error(failure(response, what));
  return object_in(response, member);
}

Value Api::find(std::string_view path, std::string_view member, std::string_view what) {
  const net::Response response = client_.send(request("GET", path));
  if (is_absence(response)) return {};
  if (!response.ok()) throw Error(failure(response, what));
  return object_in(response, member);
}

Value Api::list(std::string_view path, std::string_view member, std::string_view what, net::Query query) {
  const net::Response response = client_.send(request("GET", path, std::move(query)));
  if (!response.ok()) throw Error(failure(response, what));
  Value objects;
  sources::expect_reply(client_.http(), [&] {
    objects = formats::parse_json(response.body);
    for (const Value& object : objects.items()) require_member(object, member);
  });
  return objects;
}

Diagnostic Api::failure(const net::Response& response, std::string_view what) const {
  constexpr size_t kLongestReason = 200;
  Diagnostic failure = client_.failure(response, what);
  // Such as "No path to region". A GET gives Nomad no secret to quote.
  if (response.status == 500 && response.body.size() <= kLongestReason) failure.notes.emplace_back(trim(response.body));
  return failure;
}

bool is_absence(const net::Response& response) {
  return response.status == 404 && response.headers.contains("x-nomad-index");
}

}  // namespace inlay::job
