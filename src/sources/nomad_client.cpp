#include "sources/nomad_client.h"

#include <algorithm>

#include "base/strings.h"
#include "sources/credential.h"
#include "sources/exchange.h"

namespace inlay::sources {

bool is_variable_path(std::string_view path) {
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '~' || c == '/'; };
  return path.size() <= kLongestVariablePath && std::ranges::all_of(path, fits);
}

NomadClient::NomadClient(NomadSettings settings)
    : settings_(std::move(settings)), http_(with_default_address(settings_.connection, kDefaultNomadAddress)) {}

std::string one_namespace(const std::string& name) {
  if (name != "*") return name.empty() ? "default" : name;
  throw Error({.summary = "this needs one Nomad namespace, and * stands for all",
               .hint = "name one in the job or the call, with -namespace, or in NOMAD_NAMESPACE",
               .cause = Cause::kUnavailable});
}

net::Query NomadClient::scope_of(const Reference& reference) const {
  net::Query scope = {{"namespace", namespace_for(parameter(reference, "namespace"))}};
  if (const std::string region = parameter(reference, "region"); !region.empty())
    scope["region"] = region_of_job(region);
  return scope;
}

net::Request NomadClient::request(std::string method, std::string_view path, net::Query query, std::string body) const {
  if (query["namespace"].empty()) query["namespace"] = settings_.name_space;
  query.try_emplace("region", settings_.region);
  const net::Repeat repeat = method == "GET" ? net::Repeat::kSafe : net::Repeat::kNever;
  return {.method = std::move(method),
          .path = fmt::format("/v1/{}{}", path, net::query_text(query)),
          .headers = {{"X-Nomad-Token", credential(settings_.token)}},
          .body = std::move(body),
          .repeat = repeat};
}

Diagnostic NomadClient::failure(const net::Response& response, std::string_view what) const {
  if (response.status != 403) return general_failure("Nomad", http_, response, what);
  return unavailable_at(
      http_, "Nomad denies permission", fmt::format("{} is forbidden", what),
      settings_.token.empty()
          ? Literal("no token is set: set NOMAD_TOKEN")
          : "check that the token is valid; 'inlay refs -policy nomad FILE' prints the policy that it needs");
}

}  // namespace inlay::sources
