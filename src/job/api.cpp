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
  job_.name_space = client.namespace_for(job_.name_space);
  if (job_.region.empty()) job_.region = client.settings().text("region");
}

std::string Api::job_path(std::string_view rest) const { return "job/" + net::escape(job_.id).append(rest); }

std::string Api::page() const {
  return fmt::format("{}/ui/jobs/{}@{}", client_.address(), net::escape(job_.id), net::escape(job_.name_space));
}

net::HttpRequest Api::request(std::string method, std::string_view path, net::UrlQuery query, const Value& body) const {
  query["namespace"] = job_.name_space;
  query["region"] = sources::region_of_job(job_.region);
  return client_.request(std::move(method), path, std::move(query), body.is_null() ? "" : formats::to_json(body));
}

net::HttpResponse Api::parse(const std::string& text) {
  net::HttpRequest asking = request("POST", "jobs/parse", {}, Value::map({{"JobHCL", Value::text(text)}}));
  asking.repeat = net::Repeat::kSafe;
  net::HttpResponse response = client_.send(asking);
  if (response.status != 403) return response;
  Diagnostic refusal = client_.failure(response, "the parsing of the job");
  refusal.notes.push_back(fmt::format(
      "the token needs parse-job or submit-job in the namespace {}: register-job and plan-job do not include it",
      job_.name_space));
  throw Error(std::move(refusal));
}

Value Api::object_in(const net::HttpResponse& response, std::string_view member) const {
  Value object;
  sources::expect_reply(client_.http(), [&] {
    object = formats::parse_json(response.body);
    require_member(object, member);
  });
  return object;
}

Value Api::get(std::string_view path, std::string_view member, std::string_view what, net::UrlQuery query) {
  const net::HttpResponse response = client_.send(request("GET", path, std::move(query)));
  if (!response.ok()) throw Error(failure(response, what));
  return object_in(response, member);
}

Value Api::find(std::string_view path, std::string_view member, std::string_view what) {
  const net::HttpResponse response = client_.send(request("GET", path));
  if (is_absence(response)) return {};
  if (!response.ok()) throw Error(failure(response, what));
  return object_in(response, member);
}

Value Api::list(std::string_view path, std::string_view member, std::string_view what, net::UrlQuery query) {
  const net::HttpResponse response = client_.send(request("GET", path, std::move(query)));
  if (!response.ok()) throw Error(failure(response, what));
  Value objects;
  sources::expect_reply(client_.http(), [&] {
    objects = formats::parse_json(response.body);
    for (const Value& object : objects.items()) require_member(object, member);
  });
  return objects;
}

Diagnostic Api::failure(const net::HttpResponse& response, std::string_view what) const {
  constexpr size_t kLongestReason = 200;
  Diagnostic failure = client_.failure(response, what);
  // Such as "No path to region". A GET gives Nomad no secret to quote.
  if (response.status == 500 && response.body.size() <= kLongestReason) failure.notes.emplace_back(trim(response.body));
  return failure;
}

bool is_absence(const net::HttpResponse& response) {
  return response.status == 404 && response.headers.contains("x-nomad-index");
}

}  // namespace inlay::job
