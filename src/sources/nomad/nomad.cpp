#include "sources/nomad/nomad.h"

#include <algorithm>

#include "base/strings.h"
#include "sources/diagnosis.h"
#include "sources/exchange.h"
#include "sources/jwt_login.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

using enum SettingType;

constexpr SettingRow kNomadSettings[] = {
    {.key = "address", .variables = "NOMAD_ADDR", .preset = "http://127.0.0.1:4646"},
    {"token", kUsualMeaning, kString, "NOMAD_TOKEN", kToken, "token"},
    {"auth", kUsualMeaning, kString, "NOMAD_HTTP_AUTH", kToken},
    {"namespace", "inlay works in this namespace, unless a job or a call names another.", kString, "NOMAD_NAMESPACE"},
    {"region", "inlay works in this region, unless a job names another.", kString, "NOMAD_REGION"},
    {"ca_file", kUsualMeaning, kPath, "NOMAD_CACERT", {}, "ca"},
    {"ca_path", kUsualMeaning, kPath, "NOMAD_CAPATH", {}, "ca"},
    {"cert_file", kUsualMeaning, kPath, "NOMAD_CLIENT_CERT", kKeyFile},
    {"key_file", kUsualMeaning, kPath, "NOMAD_CLIENT_KEY", kKeyFile},
    {"tls_server_name", kUsualMeaning, kString, "NOMAD_TLS_SERVER_NAME"},
    {"tls_skip_verify", kUsualMeaning, kBool, "NOMAD_SKIP_VERIFY"},
    {"timeout", kUsualMeaning, kDuration},
    {"max_retries", kUsualMeaning, kInteger},
    {.key = "login", .type = kLabelledBlock, .group = "token", .check = check_login_label},
    {"login.mount"},
    {"login.role"},
    {"login.jwt", kUsualMeaning, kString, "", kToken, "jwt"},
    {"login.jwt_file", kUsualMeaning, kPath, "", kTokenFile, "jwt"},
};

net::Connection nomad_connection(const ServiceSettings& settings) {
  net::Connection connection = settings.addressed_connection();
  connection.basic_auth = settings.text("auth");
  return connection;
}

constexpr LoginRules kNomadLogin = {
    .title = "Nomad", .method_member = "AuthMethodName", .jwt_member = "LoginToken", .connection = nomad_connection};

WatchReply read_nomad_reply(const WatchQuery& /*query*/, const net::HttpResponse& response,
                            const std::string& position) {
  return read_blocking_reply(response, position, "x-nomad-index");
}

constexpr WatchProtocol kNomadBlockingQuery = {wait_beyond_index, read_nomad_reply};

void check_nomad(ClusterChecks& checks, const ServiceSettings& settings) {
  NomadClient nomad(settings);
  checks.check_leader("Nomad", nomad.http(), nomad.request("GET", "status/leader"));
  const net::HttpResponse response = nomad.send(nomad.request("GET", "acl/token/self"));
  if (checks.needs_no_token(response)) return;
  if (settings.text("token").empty()) {
    return checks.add(CheckStatus::kWarning, "there is none, so only the anonymous policy applies",
                      "set NOMAD_TOKEN, or token in the nomad block");
  }
  const std::string origin = checks.block().origin("token");
  // Nomad answers 500 for a token that has expired, or is no UUID.
  const bool blames_token = response.status == 500 && body_has(response, "token");
  if (response.status == 403 || response.status == 404 || blames_token) ClusterChecks::refuse_token(origin);
  if (!response.ok()) throw Error(nomad.failure(response, "the token"));
  const Value token = json_reply(nomad.http(), response);
  const bool manages = text_or_empty(token["Type"]) == "management";
  checks.token_is_valid(origin, manages ? "a management token" : describe_policies(token["Policies"]),
                        token["ExpirationTime"]);
}

constexpr const Kind* kNomadKinds[] = {&kNomadVarKind, &kNomadServiceKind, &kNomadVarListKind, &kNomadServicesKind};

}  // namespace

const Service kNomadService = {
    .name = "nomad",
    .doc =
        "This block says how inlay reaches Nomad, both to deploy jobs and to read Variables and services. See "
        "docs/sources.md.",
    .block = BlockForm::kSingle,
    .settings = kNomadSettings,
    .kinds = kNomadKinds,
    .connect = connect_with_settings<NomadClient>,
    .diagnose = {check_nomad, "NOMAD_ADDR", "Nomad at its default address"},
    .policy = nomad_policy,
    .runs_jobs = true,
    .login = &kNomadLogin,
};

bool is_variable_path(std::string_view path) {
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '~' || c == '/'; };
  return path.size() <= kLongestVariablePath && std::ranges::all_of(path, fits);
}

NomadClient::NomadClient(ServiceSettings settings)
    : settings_(std::move(settings)), http_(nomad_connection(settings_)) {}

std::string one_namespace(const std::string& name) {
  if (name != "*") return name.empty() ? "default" : name;
  throw Error({.summary = "this needs one Nomad namespace, and * stands for all",
               .hint = "name one in the job or the call, with -namespace, or in NOMAD_NAMESPACE",
               .cause = Cause::kUnavailable});
}

net::UrlQuery NomadClient::scope_of(const Reference& reference) const {
  net::UrlQuery scope = {{"namespace", namespace_for(parameter(reference, "namespace"))}};
  if (const std::string region = parameter(reference, "region"); !region.empty())
    scope["region"] = region_of_job(region);
  return scope;
}

net::HttpRequest NomadClient::request(std::string method, std::string_view path, net::UrlQuery query,
                                      std::string body) const {
  if (query["namespace"].empty()) query["namespace"] = settings_.text("namespace");
  query.try_emplace("region", settings_.text("region"));
  const net::Repeat repeat = method == "GET" ? net::Repeat::kSafe : net::Repeat::kNever;
  return {.method = std::move(method),
          .path = fmt::format("/v1/{}{}", path, net::query_text(query)),
          .headers = {{"X-Nomad-Token", credential(settings_.text("token"))}},
          .body = std::move(body),
          .repeat = repeat};
}

WatchQuery NomadClient::watch(const Reference& reference, std::string_view path) {
  net::HttpRequest present = request(
      "GET", path,
      {{"namespace", parameter(reference, "namespace")}, {"region", region_of_job(parameter(reference, "region"))}});
  return {&kNomadBlockingQuery, http_.connection(), std::move(present), {reference}};
}

std::string NomadClient::describe_variable(const Reference& variable) const {
  return fmt::format("variable \"{}\" in namespace {}", variable.path, namespace_for(parameter(variable, "namespace")));
}

Diagnostic NomadClient::failure(const net::HttpResponse& response, std::string_view what) const {
  if (response.status != 403) return general_failure("Nomad", http_, response, what);
  return unavailable_at(
      http_, "Nomad denies permission", fmt::format("{} is forbidden", what),
      settings_.text("token").empty()
          ? Literal("no token is set: set NOMAD_TOKEN")
          : "check that the token is valid; 'inlay refs -policy nomad FILE' prints the policy that it needs");
}

}  // namespace inlay::sources
