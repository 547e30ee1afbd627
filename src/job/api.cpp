#include "job/api.h"

#include <array>
#include <charconv>

#include "base/process.h"
#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

void require_member(const Value& object, std::string_view member) {
  if (object.find(member) == nullptr) throw Error({.summary = "it is not what Nomad answers"});
}

using VersionNumbers = std::array<int, 3>;

/// `text` has a version such as `1.11.3` at its first digit.
Release release_named(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  const std::vector<std::string_view> parts = split(text, ".");
  VersionNumbers version{};
  if (parts.size() < version.size()) {
    throw Error(
        {.summary = "Nomad names no version", .hint = "check that NOMAD_ADDR and the nomad on PATH are Nomad's"});
  }
  for (size_t i = 0; i < version.size(); ++i) {
    std::from_chars(parts[i].data(), parts[i].data() + parts[i].size(), version.at(i));
  }
  return {.limits_retries = version >= VersionNumbers{1, 9, 7},
          .has_once = version >= VersionNumbers{1, 10, 2},
          .has_secret_blocks = version >= VersionNumbers{1, 11, 0}};
}

bool parses_in_a_task(Api& api, std::string_view block) {
  const std::string text = fmt::format("job \"j\" {{\ngroup \"g\" {{\ntask \"t\" {{\n{}\n}}\n}}\n}}\n", block);
  const net::HttpResponse response = api.parse(text);
  if (!response.ok() && response.status != 400) throw Error(api.client().failure(response, "the parsing of the job"));
  return response.ok();
}

}  // namespace

Api::Api(sources::NomadClient& client, Identity job, Token token)
    : client_(client), job_(std::move(job)), token_(std::move(token)) {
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
  net::HttpRequest made =
      client_.request(std::move(method), path, std::move(query), body.is_null() ? "" : formats::to_json(body));
  if (token_ && client_.settings().values.contains("login")) made.headers["X-Nomad-Token"] = token_();
  return made;
}

net::HttpResponse Api::parse(const std::string& text, Defaults defaults) {
  const Value body =
      Value::map({{"JobHCL", Value::text(text)}, {"Canonicalize", Value::boolean(defaults == Defaults::kFilledIn)}});
  net::HttpRequest asking = request("POST", "jobs/parse", {}, body);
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
  return found_in(client_.send(request("GET", path)), member, what);
}

Value Api::found_in(const net::HttpResponse& response, std::string_view member, std::string_view what) {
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
  // The body has a reason such as "No path to region". A GET gives Nomad no secret to quote.
  if (response.status == 500 && response.body.size() <= kLongestReason) failure.notes.emplace_back(trim(response.body));
  return failure;
}

bool is_absence(const net::HttpResponse& response) {
  return response.status == 404 && response.headers.contains("x-nomad-index");
}

Release release_of_server(Api& api) {
  const net::HttpResponse response = api.client().send(api.request("GET", "agent/self"));
  if (!response.ok() && response.status != 403) throw Error(api.client().failure(response, "the agent's version"));
  if (!response.ok()) {
    if (parses_in_a_task(api, "secret \"s\" {\nprovider = \"nomad\"\npath = \"p\"\n}")) return {};
    return {.has_once = parses_in_a_task(api, "template { once = true }"), .has_secret_blocks = false};
  }
  const Value config = api.object_in(response, "config")["config"];
  Release release = release_named(text_or_empty(config["Version"]["Version"]));
  if (const int64_t kept = integer_or_zero(config["Server"]["JobTrackedVersions"]);
      kept > 0 && bool_or_false(config["Server"]["Enabled"])) {
    release.kept_versions = static_cast<size_t>(kept);
  }
  return release;
}

Release release_of_program(const std::string& path) {
  return release_named(run_process({.argv = {path, "version"}}).out);
}

}  // namespace inlay::job
