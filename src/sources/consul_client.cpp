#include "sources/consul_client.h"

#include "formats/json.h"
#include "sources/credential.h"
#include "sources/exchange.h"

namespace inlay::sources {
namespace {

constexpr size_t kMostChecksInARequest = 64;

net::Connection connection_of(const ConsulSettings& settings) {
  net::Connection connection = with_default_address(settings.connection, kDefaultConsulAddress);
  connection.address = consul_address(connection.address, settings.ssl);
  // Consul's client takes a server name with a port.
  if (const auto named = net::Url::parse("https://" + connection.tls.server_name))
    connection.tls.server_name = named->host;
  return connection;
}

}  // namespace

ConsulClient::ConsulClient(ConsulSettings settings) : settings_(std::move(settings)), http_(connection_of(settings_)) {
  const std::string in_file = settings_.token_file.empty() ? "" : credential_in(settings_.token_file);
  settings_.token = in_file.empty() ? credential(settings_.token) : in_file;
}

net::Request ConsulClient::request(const Reference& reference, std::string_view path, net::Query query) const {
  query["dc"] = parameter(reference, "datacenter");
  if (query["dc"].empty()) query["dc"] = settings_.datacenter;
  query["ns"] = settings_.name_space;
  query["partition"] = settings_.partition;
  return {.path = "/v1/" + net::escape_path(path) + net::query_text(query),
          .headers = {{"X-Consul-Token", settings_.token}}};
}

bool ConsulClient::is_absence(const net::Response& response) {
  return response.status == 404 && response.headers.contains("x-consul-index");
}

bool ConsulClient::is_filtered(const net::Response& response) {
  const auto filtered = response.headers.find("x-consul-results-filtered-by-acls");
  return filtered != response.headers.end() && filtered->second == "true";
}

bool ConsulClient::accepts_partial(const Reference& reference) const {
  const std::string own = parameter(reference, "partial");
  return own.empty() ? settings_.partial : own == "true";
}

void ConsulClient::expect_whole(const Reference& reference, const net::Response& response,
                                std::string_view what) const {
  if (!is_filtered(response) || accepts_partial(reference)) return;
  throw Error(unavailable_at(
      http_, "Consul left out what the token may not read", fmt::format("all or part of {} is forbidden", what),
      "let the token read all of it, or accept the rest with partial = true, in the call or the consul block"));
}

Diagnostic ConsulClient::failure(const net::Response& response, std::string_view what) const {
  if (response.status == 403 && body_has(response, "ACL not found")) {
    return unavailable_at(http_, "the Consul token is not valid", "it is unknown",
                          "check that the token is for this cluster");
  }
  if (response.status == 403) {
    return unavailable_at(http_, kConsulDenies, fmt::format("{} is forbidden", what),
                          settings_.token.empty()
                              ? Literal("no token is set: set CONSUL_HTTP_TOKEN")
                              : "'inlay refs -policy consul FILE' prints the policy that a file needs");
  }
  if (response.status == 500 && body_has(response, "No path to datacenter")) {
    return unavailable_at(http_, "Consul cannot reach that datacenter", fmt::format("asked for {}", what),
                          "check its name with 'consul catalog datacenters'");
  }
  Diagnostic general = general_failure("Consul", http_, response, what);
  if (response.status == 400 && !(settings_.name_space + settings_.partition).empty()) {
    general.hint = "namespaces and partitions need Consul Enterprise";
  }
  return general;
}

std::vector<resolve::Access> ConsulClient::check(std::span<const Resource> resources) {
  using Verdict = resolve::Access::Verdict;
  std::vector<resolve::Access> verdicts;
  while (!resources.empty()) {
    const auto some = resources.first(std::min(resources.size(), kMostChecksInARequest));
    resources = resources.subspan(some.size());
    std::vector<Value> questions;
    for (const auto& [type, name] : some) {
      questions.push_back(Value::map(
          {{"Resource", Value::text(type)}, {"Segment", Value::text(name)}, {"Access", Value::text("read")}}));
    }
    net::Request question = request({}, "internal/acl/authorize");
    question.method = "POST";
    question.body = formats::to_json(Value::seq(std::move(questions)));
    const net::Response response = http_.send(question);
    const bool barred = response.status == 403 && !body_has(response, "ACL not found");
    if (barred || response.status == 404 || response.status == 405) {
      verdicts.insert(verdicts.end(), some.size(), {Verdict::kUnknown, "this Consul does not answer such questions"});
      continue;
    }
    const bool acls_off = response.status == 401;
    if (!response.ok() && !acls_off) throw Error(failure(response, "a question about the token"));
    expect_reply(http_, [&] {
      const Value answers = acls_off ? Value() : formats::parse_json(response.body);
      if (!acls_off && answers.items().size() != some.size()) throw Error({.summary = "it skips a question"});
      for (size_t i = 0; i < some.size(); ++i) {
        const bool allowed = acls_off || answers.items()[i]["Allow"].as_bool();
        verdicts.push_back(allowed_if(allowed, fmt::format("read on {} \"{}\"", some[i].type, some[i].name)));
      }
    });
  }
  return verdicts;
}

}  // namespace inlay::sources
