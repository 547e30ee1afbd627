// `consul_service()`. Its raw view is Consul's list of health entries, in the order of the plain view. In
// consul-template's spelling there is only that list.
#include <map>

#include "base/functional.h"
#include "formats/json.h"
#include "sources/cluster_read.h"
#include "sources/consul/consul.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

using enum resolve::ReadPermission::Verdict;

Value instance_of(const Value& entry) {
  const Value& service = entry["Service"];
  const Value& node = entry["Node"];
  const auto tags = items_or_none(service["Tags"]);
  const auto meta = entries_or_none(service["Meta"]);
  return Value::map({
      {"id", service["ID"]},
      {"name", service["Service"]},
      {"address", text_or_empty(service["Address"]).empty() ? node["Address"] : service["Address"]},
      {"port", service["Port"].is_null() ? Value::integer(0) : service["Port"]},
      {"tags", Value::seq({tags.begin(), tags.end()}, SeqKind::kList, Type::string())},
      {"node", node["Node"]},
      {"datacenter", Value::text(text_or_empty(node["Datacenter"]))},
      {"meta", Value::map({meta.begin(), meta.end()}, MapKind::kMap, Type::string())},
  });
}

Value by_node_and_id(const Value& entries) {
  using Place = std::pair<std::string_view, std::string_view>;
  std::multimap<Place, const Value*> ordered;
  for (const Value& entry : entries.items())
    ordered.emplace(Place(entry["Node"]["Node"].as_text(), entry["Service"]["ID"].as_text()), &entry);
  return Value::seq(vector_of<Value>(ordered, [](const auto& placed) { return *placed.second; }));
}

std::string health_path(const Reference& service) {
  return (service.params.contains("connect") ? "health/connect/" : "health/service/") + service.path;
}

/// A Go template may ask for other statuses, and then picks them out itself.
std::string only_passing(const Reference& service) { return service.params.contains("status") ? "" : "true"; }

std::string describe_service(const Reference& service) { return fmt::format("service \"{}\"", service.path); }

std::vector<resolve::ReadPermission> check_services(ServiceClient& client, References services) {
  auto& consul = client.as<ConsulClient>();
  std::vector<ConsulClient::Resource> resources;
  for (const Reference& service : services) resources.push_back({"service", service.path});
  resources.push_back({"node", ""});
  std::vector<resolve::ReadPermission> verdicts = consul.check(resources);
  const bool nodes_denied = verdicts.back().verdict == kDenied;
  verdicts.pop_back();
  for (size_t i = 0; i < services.size(); ++i) {
    if (nodes_denied && verdicts[i].verdict == kAllowed && !consul.accepts_partial(services[i]))
      verdicts[i] = {kDenied, "needs read on node_prefix \"\""};
  }
  return verdicts;
}

/// Whether the service has any instance, healthy or not.
bool is_registered(ConsulClient& consul, const Reference& service) {
  const net::HttpResponse response = consul.http().send(consul.request(service, "health/service/" + service.path));
  if (!response.ok()) throw Error(consul.failure(response, describe_service(service)));
  bool has_any = ConsulClient::is_filtered(response);
  expect_reply(consul.http(), [&] { has_any = has_any || !formats::parse_json(response.body).items().empty(); });
  return has_any;
}

/// Gives nothing if the service really has no healthy instance. A forbidden or misspelt service looks the same.
std::optional<Diagnostic> why_empty(ConsulClient& consul, const Reference& service) {
  if (std::optional<Diagnostic> foreign = foreign_spelling(service);
      foreign && service.spelling == PathSpelling::kInlay && !is_registered(consul, service))
    return foreign;
  const resolve::ReadPermission access = check_services(consul, {&service, 1}).front();
  if (access.verdict != kDenied) return std::nullopt;
  Diagnostic denial = consul.failure({.status = 403}, describe_service(service));
  denial.detail += ": the token " + access.reason;
  return denial;
}

std::vector<resolve::Result> fetch_services(ServiceClient& client, References services) {
  auto& consul = client.as<ConsulClient>();
  const auto ask = [&](const Reference& service) {
    return consul.request(service, health_path(service),
                          {{"passing", only_passing(service)}, {"tag", parameter(service, "tag")}});
  };
  const auto interpret = [&](const Reference& service, const net::HttpResponse& response) {
    if (!response.ok()) throw Error(consul.failure(response, describe_service(service)));
    consul.expect_whole(service, response, describe_service(service));
    const Value entries = formats::parse_json(response.body);
    if (service.spelling == PathSpelling::kInlay) return instances_answer(entries.items(), instance_of);
    return resolve::SourceAnswer{service.params.contains("near") ? entries : by_node_and_id(entries)};
  };
  std::vector<resolve::Result> results = exchange(consul.http(), services, ask, interpret);
  for (size_t i = 0; i < services.size(); ++i) {
    const auto* answer = std::get_if<resolve::SourceAnswer>(&results[i]);
    if (answer == nullptr || !answer->value.items().empty()) continue;
    if (std::optional<Diagnostic> failure = why_empty(consul, services[i])) results[i] = *std::move(failure);
  }
  return results;
}

WatchQuery watch_service(ServiceClient& client, const Reference& service) {
  return client.as<ConsulClient>().watch({service}, health_path(service), {{"passing", only_passing(service)}});
}

TemplateActions read_service_in_cluster(const std::string& variable, const Placeholder& hole) {
  return read_instance_field(variable, hole, "service");
}

resolve::SourceAnswer mock_health(const Reference& /*service*/, const std::string& /*key*/, const Value& instances) {
  std::vector<Value> entries;
  for (const Value& one : instances.items()) {
    const Value node =
        Value::map({{"Node", one["node"]}, {"Address", one["address"]}, {"Datacenter", one["datacenter"]}});
    const Value service = Value::map({{"ID", one["id"]},
                                      {"Service", one["name"]},
                                      {"Address", one["address"]},
                                      {"Port", one["port"]},
                                      {"Tags", one["tags"]},
                                      {"Meta", one["meta"]}});
    entries.push_back(Value::map({{"Node", node}, {"Service", service}, {"Checks", Value::seq({})}}));
  }
  return {.value = instances, .raw = Value::seq(std::move(entries))};
}

Value consul_service(const call::Call& call) {
  return read_instances(call, make_reference(call, kConsulServiceKind, path_argument(call)));
}

constexpr OptionRow kServiceOptions[] = {{"tag"},        kMinOption,     kDatacenterOption,
                                         kPartialOption, kClusterOption, kWatchOption};

}  // namespace

const Kind kConsulServiceKind = {
    .function = {.signature = "consul_service(name: string, options?: object) -> any",
                 .doc =
                     "The healthy instances of a Consul service, in a stable order. Each has `id`, `name`, `address`, "
                     "`port`, `tags`, `node`, `datacenter` and `meta`. Options: `tag`, `min`, `datacenter`, `partial`, "
                     "`cluster`, `watch`.",
                 .example = {R"(consul_service("db", { min = 1 })[0].address)"},
                 .run = consul_service,
                 .marking = call::Marking::kPublicAnswer,
                 .known_as = "service"},
    .service = &kConsulService,
    .options = kServiceOptions,
    .fetch = fetch_services,
    .check = check_services,
    .watch = watch_each<watch_service>,
    .cluster_read = read_service_in_cluster,
    .mock = {AnswerShape::kInstances, mock_health},
};

}  // namespace inlay::sources
