// What only Go templates read of Nomad: the variables under a prefix, and the names and tags of all services.
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/nomad/nomad.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

bool lists_variables(const Reference& listing) { return listing.source == kNomadVarListKind.function.name(); }

net::HttpRequest listing_request(const NomadClient& nomad, const Reference& listing) {
  const std::string own = parameter(listing, "namespace");
  net::UrlQuery query = {{"namespace", own == "*" ? own : nomad.namespace_for(own)},
                         {"region", region_of_job(parameter(listing, "region"))},
                         {"prefix", listing.path}};
  return nomad.request("GET", lists_variables(listing) ? "vars" : "services", std::move(query));
}

std::vector<resolve::Result> fetch_listings(ServiceClient& client, References listings) {
  auto& nomad = client.as<NomadClient>();
  const auto interpret = [&](const Reference& listing, const net::HttpResponse& response) -> resolve::SourceAnswer {
    if (!response.ok())
      throw Error(nomad.failure(response, lists_variables(listing) ? "the list of variables" : "the list of services"));
    const Value reply = formats::parse_json(response.body);
    return {lists_variables(listing) || items_or_none(reply).empty() ? reply : reply.items().front()["Services"]};
  };
  return exchange(
      nomad.http(), listings, [&](const Reference& listing) { return listing_request(nomad, listing); }, interpret);
}

std::string variables_example(const std::string& prefix) {
  const Value path =
      Value::text(fmt::format("{}{}stand-in", prefix, prefix.empty() || prefix.ends_with('/') ? "" : "/"));
  return fmt::format(R"([{{"Namespace": "default", "Path": {}}}])", formats::to_json(path));
}

WatchQuery watch_listing(ServiceClient& client, const Reference& listing) {
  auto& nomad = client.as<NomadClient>();
  WatchQuery query = nomad.watch(listing, "");
  query.request = listing_request(nomad, listing);
  return query;
}

}  // namespace

const Kind kNomadVarListKind = {.function = unlisted_function("nomad_var_list(prefix: string) -> any"),
                                .service = &kNomadService,
                                .fetch = fetch_listings,
                                .watch = watch_each<watch_listing>,
                                .mock = {.shape = AnswerShape::kAny, .example = variables_example},
                                .heading = ""};

const Kind kNomadServicesKind = {.function = unlisted_function("nomad_services() -> any"),
                                 .service = &kNomadService,
                                 .fetch = fetch_listings,
                                 .watch = watch_each<watch_listing>,
                                 .mock = {AnswerShape::kAny},
                                 .heading = ""};

}  // namespace inlay::sources
