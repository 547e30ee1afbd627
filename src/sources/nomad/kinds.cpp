// `nomad_var()` and `nomad_service()`. Their raw views are Nomad's whole variable, and its registrations in the order
// of the plain view.
#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "formats/go/go.h"
#include "formats/json.h"
#include "sources/cluster_read.h"
#include "sources/exchange.h"
#include "sources/nomad/nomad.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

std::string variable_path(const Reference& variable) { return "var/" + net::escape_path(variable.path); }

resolve::SourceAnswer variable_answer(NomadClient& nomad, const Reference& variable,
                                      const net::HttpResponse& response) {
  if (response.status == 404 && response.body.starts_with("variable not found")) {
    throw Error(absent_at(nomad.http(), "no such variable in Nomad",
                          nomad.describe_variable(variable) + " does not exist",
                          "check the path and the namespace, or write it with 'nomad var put'"));
  }
  if (!response.ok()) throw Error(nomad.failure(response, nomad.describe_variable(variable)));
  const Value reply = formats::parse_json(response.body);
  if (!reply["Items"].is_map()) throw Error({.summary = "it holds no items"});
  return {.value = reply["Items"], .raw = reply};
}

std::vector<resolve::Result> fetch_variables(ServiceClient& client, References variables) {
  auto& nomad = client.as<NomadClient>();
  return exchange(
      nomad.http(), variables,
      [&](const Reference& variable) {
        return nomad.request("GET", variable_path(variable), nomad.scope_of(variable));
      },
      std::bind_front(variable_answer, std::ref(nomad)));
}

WatchQuery watch_variable(ServiceClient& client, const Reference& variable) {
  return client.as<NomadClient>().watch(variable, variable_path(variable));
}

TemplateActions read_variable_in_cluster(const std::string& variable, const Placeholder& hole) {
  expect_field(hole);
  if (hole.path.size() > 1) refuse_cluster_read(hole, "an item of a Nomad Variable is a string, and has no members");
  const std::string path = quoted_with_option(hole, plain_name(hole, hole.reference.path, "@."), "@", "namespace");
  return read_variable_item(variable, path, hole.path.front(), "");
}

resolve::SourceAnswer mock_variable(const Reference& variable, const std::string& /*key*/, const Value& items) {
  const Value name_space = Value::text(one_namespace(parameter(variable, "namespace")));
  return {.value = items,
          .raw = Value::map({{"Namespace", name_space}, {"Path", Value::text(variable.path)}, {"Items", items}})};
}

Value nomad_var(const call::Call& call) {
  const std::string path = path_argument(call);
  if (!is_variable_path(path)) {
    if (const auto foreign = foreign_spelling({.source = "nomad_var", .path = path})) throw Error(*foreign);
    throw Error({.summary = "not the path of a Nomad variable",
                 .where = call.where(0),
                 .detail = fmt::format("\"{}\"", path),
                 .hint = "Nomad takes up to 128 letters, digits and -_~/, and no dot"});
  }
  return read_field(call, make_reference(call, kNomadVarKind, path));
}

bool has_tag(const Value& entry, const std::string& tag) {
  return tag.empty() ||
         std::ranges::any_of(items_or_none(entry["Tags"]), [&](const Value& own) { return own.as_text() == tag; });
}

Value registration_of(const Value& entry) {
  const auto tags = items_or_none(entry["Tags"]);
  return Value::map({
      {"id", entry["ID"]},
      {"name", entry["ServiceName"]},
      {"address", entry["Address"]},
      {"port", entry["Port"]},
      {"tags", Value::seq({tags.begin(), tags.end()}, SeqKind::kList, Type::string())},
      {"node", entry["NodeID"]},
      {"datacenter", entry["Datacenter"]},
  });
}

std::string registrations_path(const Reference& service) { return "service/" + net::escape(service.path); }

net::HttpRequest registrations_request(const NomadClient& nomad, const Reference& service) {
  net::UrlQuery query = nomad.scope_of(service);
  query["choose"] = parameter(service, "choose");
  return nomad.request("GET", registrations_path(service), std::move(query));
}

Error registrations_failure(const NomadClient& nomad, const Reference& service, const net::HttpResponse& response) {
  return Error(nomad.failure(response, fmt::format("service \"{}\"", service.path)));
}

/// Gives the id of the allocation and the name of the service for each check that does not pass. Nomad lists a service
/// whatever its checks say, since only the client that runs it knows them. An allocation whose client gives no answer
/// stays listed, as it does for Nomad's own templates.
std::set<std::pair<std::string, std::string>> not_passing(NomadClient& nomad, References references,
                                                          const std::vector<resolve::Result>& results) {
  std::map<std::string, net::UrlQuery> scopes;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto* answer = std::get_if<resolve::SourceAnswer>(&results[i]);
    if (answer == nullptr || references[i].spelling == PathSpelling::kConsulTemplate) continue;
    for (const Value& entry : answer->value.items()) scopes[entry["AllocID"].as_text()] = nomad.scope_of(references[i]);
  }
  std::vector<std::string> allocations;
  std::vector<net::HttpRequest> requests;
  for (const auto& [id, scope] : scopes) {
    allocations.push_back(id);
    requests.push_back(nomad.request("GET", "client/allocation/" + net::escape(id) + "/checks", scope));
  }
  std::set<std::pair<std::string, std::string>> found;
  nomad.http().send_all(requests, [&](size_t i, const net::HttpResponse& response) {
    const Value checks = response.ok() ? formats::parse_json(response.body) : Value();
    for (const Entry& check : entries_or_none(checks)) {
      if (check.value["Status"].as_text() != "success")
        found.emplace(allocations[i], text_or_empty(check.value["Service"]));
    }
  });
  return found;
}

std::vector<resolve::Result> fetch_registrations(ServiceClient& client, References services) {
  auto& nomad = client.as<NomadClient>();
  const auto with_the_tag = [&](const Reference& service, const net::HttpResponse& response) -> resolve::SourceAnswer {
    if (!response.ok()) throw registrations_failure(nomad, service, response);
    const Value all = formats::parse_json(response.body);
    std::vector<Value> tagged;
    for (const Value& entry : all.items()) {
      if (has_tag(entry, parameter(service, "tag"))) tagged.push_back(entry);
    }
    return {Value::seq(std::move(tagged))};
  };
  std::vector<resolve::Result> results =
      exchange(nomad.http(), services, std::bind_front(registrations_request, std::cref(nomad)), with_the_tag);
  expect_reply(nomad.http(), [&] {
    const auto unhealthy = not_passing(nomad, services, results);
    for (size_t i = 0; i < services.size(); ++i) {
      auto* answer = std::get_if<resolve::SourceAnswer>(&results[i]);
      // consul-template takes the instances as Nomad lists them.
      if (answer == nullptr || services[i].spelling == PathSpelling::kConsulTemplate) continue;
      std::vector<Value> healthy;
      for (const Value& entry : answer->value.items()) {
        if (!unhealthy.contains({entry["AllocID"].as_text(), services[i].path})) healthy.push_back(entry);
      }
      *answer = instances_answer(healthy, registration_of);
    }
  });
  return results;
}

/// Registrations are not secret, so the check is to read them.
std::vector<resolve::ReadPermission> check_registrations(ServiceClient& client, References services) {
  auto& nomad = client.as<NomadClient>();
  std::vector<resolve::ReadPermission> verdicts;
  for (const Reference& service : services) {
    const net::HttpResponse response = nomad.send(registrations_request(nomad, service));
    if (!response.ok() && response.status != 403) throw registrations_failure(nomad, service, response);
    verdicts.push_back(allowed_if(response.ok(), "read-job"));
  }
  return verdicts;
}

WatchQuery watch_registrations(ServiceClient& client, const Reference& service) {
  WatchQuery query = client.as<NomadClient>().watch(service, registrations_path(service));
  query.sees_every_change = false;  // No query of Nomad wakes for the result of a check.
  return query;
}

TemplateActions read_registration_in_cluster(const std::string& variable, const Placeholder& hole) {
  return read_instance_field(variable, hole, "nomadService");
}

resolve::SourceAnswer mock_registrations(const Reference& /*service*/, const std::string& /*key*/,
                                         const Value& instances) {
  std::vector<Value> entries;
  for (const Value& one : instances.items()) {
    entries.push_back(Value::map({{"ID", one["id"]},
                                  {"ServiceName", one["name"]},
                                  {"Address", one["address"]},
                                  {"Port", one["port"]},
                                  {"Tags", one["tags"]},
                                  {"NodeID", one["node"]},
                                  {"Datacenter", one["datacenter"]}}));
  }
  return {.value = instances, .raw = Value::seq(std::move(entries))};
}

Value nomad_service(const call::Call& call) {
  return read_instances(call, make_reference(call, kNomadServiceKind, path_argument(call)));
}

constexpr OptionRow kVariableOptions[] = {{"namespace"}, kWatchOption};
constexpr OptionRow kRegistrationOptions[] = {{"tag"}, kMinOption, {"namespace"}, kWatchOption};

}  // namespace

TemplateActions read_variable_item(const std::string& variable, std::string_view quoted_path, std::string_view item,
                                   std::string_view decoder) {
  const std::string entry = fmt::format("index . {}", formats::go::quoted(item));
  return {fmt::format("with nomadVar {}", quoted_path),
          "$v := " + entry,
          "if not $v.Key",
          fail_action(fmt::format("the Nomad Variable lacks the item {}", item)),
          "end",
          fmt::format("{} = {}$v.Value", variable, decoder),
          "end"};
}

const Kind kNomadVarKind = {
    .function = {.signature = "nomad_var(path: string, item?: string | object, options?: object) -> any",
                 .doc = "An item of a Nomad variable, or all its items. Options: `namespace`, `watch`.",
                 .example = {R"(nomad_var("apps/web", "api_key"))"},
                 .run = nomad_var,
                 .marking = call::Marking::kSecretAnswer,
                 .known_as = "nomadVar nomadVarExists"},
    .service = &kNomadService,
    .options = kVariableOptions,
    .fetch = fetch_variables,
    .check = check_variables,
    .watch = watch_each<watch_variable>,
    .cluster_read = read_variable_in_cluster,
    .mock = {AnswerShape::kTexts, mock_variable},
};

const Kind kNomadServiceKind = {
    .function = {.signature = "nomad_service(name: string, options?: object) -> any",
                 .doc =
                     "The healthy instances of a Nomad service, in a stable order. Each has `id`, `name`, `address`, "
                     "`port`, `tags`, `node` and `datacenter`. Options: `tag`, `min`, `namespace`, `watch`.",
                 .example = {R"(nomad_service("redis", { min = 1 })[0].port)"},
                 .run = nomad_service,
                 .marking = call::Marking::kPublicAnswer,
                 .known_as = "nomadService"},
    .service = &kNomadService,
    .options = kRegistrationOptions,
    .fetch = fetch_registrations,
    .check = check_registrations,
    .watch = watch_each<watch_registrations>,
    .cluster_read = read_registration_in_cluster,
    .mock = {AnswerShape::kInstances, mock_registrations},
};

}  // namespace inlay::sources
