// What only Go templates read of Consul. `consul_catalog` has the paths `services`, `nodes` and `node/NAME`.
// `consul_agent` has `name`, `datacenters`, `reachable-datacenters`, `ca/roots` and `ca/leaf/SERVICE`.
#include <functional>

#include "base/time.h"
#include "formats/json.h"
#include "formats/time.h"
#include "sources/consul/consul.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

std::string catalog_path(const Reference& reference) {
  if (reference.source == kConsulCatalogKind.function.name()) return "catalog/" + reference.path;
  if (reference.path == "name") return "agent/self";
  return reference.path.starts_with("ca/") ? "agent/connect/" + reference.path : "catalog/datacenters";
}

resolve::SourceAnswer catalog_answer(ConsulClient& consul, const Reference& reference,
                                     const net::HttpResponse& response) {
  const std::string what = "/v1/" + catalog_path(reference);
  if (!response.ok()) throw Error(consul.failure(response, what));
  consul.expect_whole(reference, response, what);
  const Value reply = formats::parse_json(response.body);
  if (reference.path == "name") return {Value::text(reply["Config"]["NodeName"].as_text())};
  const std::optional<formats::Timestamp> ends = formats::parse_rfc3339(text_or_empty(reply["ValidBefore"]));
  return {reply, ends ? std::optional(resolve::Lease{.ends = moment_after(ends->unix_seconds)}) : std::nullopt};
}

Value reachable(ConsulClient& consul, const Value& datacenters) {
  std::vector<Value> kept;
  for (const Value& name : datacenters.items()) {
    const Reference there{.params = {{"datacenter", name.as_text()}}};
    if (consul.http().send(consul.request(there, "catalog/services", {{"consistent", "true"}})).ok())
      kept.push_back(name);
  }
  return Value::seq(std::move(kept));
}

std::vector<resolve::Result> fetch_catalog(ServiceClient& client, References references) {
  auto& consul = client.as<ConsulClient>();
  std::vector<resolve::Result> results = exchange(
      consul.http(), references,
      [&](const Reference& reference) { return consul.request(reference, catalog_path(reference)); },
      std::bind_front(catalog_answer, std::ref(consul)));
  for (size_t i = 0; i < references.size(); ++i) {
    auto* answer = std::get_if<resolve::SourceAnswer>(&results[i]);
    if (answer != nullptr && references[i].path == "reachable-datacenters")
      answer->value = reachable(consul, answer->value);
  }
  return results;
}

std::string catalog_example(const std::string& path) {
  constexpr std::string_view kNode = R"({"Node": "node", "Address": "192.0.2.1", "Datacenter": "dc1"})";
  if (path == "name") return R"("node")";
  if (path == "services") return R"({"service": []})";
  if (path == "nodes") return fmt::format("[{}]", kNode);
  if (path.ends_with("datacenters")) return R"(["dc1"])";
  if (path == "ca/roots") return R"({"Roots": [{"RootCert": "stand-in", "Active": true}]})";
  if (path.starts_with("ca/")) return R"({"CertPEM": "stand-in", "PrivateKeyPEM": "stand-in"})";
  return fmt::format(R"({{"Node": {}, "Services": {{}}}})", kNode);
}

WatchQuery watch_catalog(ServiceClient& client, const Reference& reference) {
  return client.as<ConsulClient>().watch({reference}, catalog_path(reference), {});
}

}  // namespace

const Kind kConsulCatalogKind = {.function = unlisted_function("consul_catalog(path: string) -> any"),
                                 .service = &kConsulService,
                                 .fetch = fetch_catalog,
                                 .watch = watch_each<watch_catalog>,
                                 .mock = {.shape = AnswerShape::kAny, .example = catalog_example},
                                 .heading = ""};

const Kind kConsulAgentKind = {.function = unlisted_function("consul_agent(path: string) -> any"),
                               .service = &kConsulService,
                               .fetch = fetch_catalog,
                               .mock = {.shape = AnswerShape::kAny, .example = catalog_example},
                               .heading = ""};

}  // namespace inlay::sources
