#include "sources/consul/consul.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/diagnosis.h"
#include "sources/exchange.h"
#include "sources/jwt_login.h"
#include "sources/refs.h"

namespace inlay::sources {
namespace {

using enum SettingType;

constexpr size_t kMostChecksInARequest = 64;

constexpr SettingRow kConsulSettings[] = {
    {.key = "address", .variables = "CONSUL_HTTP_ADDR", .preset = "127.0.0.1:8500"},
    {"token", kUsualMeaning, kString, "CONSUL_HTTP_TOKEN", kToken, "token"},
    {"token_file", "This file holds the token. An empty file leaves `token` in use.", kPath, "CONSUL_HTTP_TOKEN_FILE",
     kTokenFile, "token"},
    {"auth", kUsualMeaning, kString, "CONSUL_HTTP_AUTH", kToken},
    {"namespace", "inlay reads in this namespace of Consul Enterprise.", kString, "CONSUL_NAMESPACE"},
    {"partition", "inlay reads in this admin partition of Consul Enterprise.", kString, "CONSUL_PARTITION"},
    {"datacenter", "inlay reads in this datacenter, unless a call names another."},
    {"partial",
     "With true, inlay accepts a tree or a list of instances from which Consul has left out what the token may not "
     "read.",
     kBool},
    {"secret_keys",
     "The value of a key that matches one of these globs is secret, as that of a key named like `password` always is.",
     kList},
    {"ssl", "With true, inlay uses TLS even if the address does not start with `https://`.", kBool, "CONSUL_HTTP_SSL"},
    {.key = "verify_ssl",
     .doc = "With false, inlay does not check the server's certificate.",
     .type = kBool,
     .variables = "CONSUL_HTTP_SSL_VERIFY",
     .fallback = "true"},
    {"ca_file", kUsualMeaning, kPath, "CONSUL_CACERT", {}, "ca"},
    {"ca_path", kUsualMeaning, kPath, "CONSUL_CAPATH", {}, "ca"},
    {"cert_file", kUsualMeaning, kPath, "CONSUL_CLIENT_CERT", kKeyFile},
    {"key_file", kUsualMeaning, kPath, "CONSUL_CLIENT_KEY", kKeyFile},
    {"tls_server_name", kUsualMeaning, kString, "CONSUL_TLS_SERVER_NAME"},
    {"timeout", kUsualMeaning, kDuration},
    {"max_retries", kUsualMeaning, kInteger},
    {.key = "login", .type = kLabelledBlock, .group = "token", .check = check_login_label},
    {"login.mount"},
    {"login.role"},
    {"login.jwt", kUsualMeaning, kString, "", kToken, "jwt"},
    {"login.jwt_file", kUsualMeaning, kPath, "", kTokenFile, "jwt"},
};

/// As for Consul's own client, an address has TLS if either its scheme or the setting `ssl` asks for it.
std::string consul_address(std::string_view address, const ServiceSettings& settings) {
  constexpr std::string_view kPlain = "http://";
  address = trim(address);
  if (ascii_lower(address).starts_with(kPlain)) address.remove_prefix(kPlain.size());
  if (address.find("://") != std::string_view::npos) return std::string(address);
  return fmt::format("{}://{}", settings.is_true("ssl") ? "https" : "http", address);
}

net::Connection consul_connection(const ServiceSettings& settings) {
  net::Connection connection = settings.addressed_connection();
  connection.address = consul_address(connection.address, settings);
  connection.basic_auth = settings.text("auth");
  connection.tls.skip_verify = !settings.is_true("verify_ssl", true);
  // Consul's client takes a server name with a port.
  if (const auto named = net::Url::parse("https://" + connection.tls.server_name))
    connection.tls.server_name = named->host;
  return connection;
}

net::UrlQuery consul_login_scope(const ServiceSettings& settings) {
  return {{"dc", settings.text("datacenter")},
          {"ns", settings.text("namespace")},
          {"partition", settings.text("partition")}};
}

constexpr LoginRules kConsulLogin = {.title = "Consul",
                                     .method_member = "AuthMethod",
                                     .jwt_member = "BearerToken",
                                     .connection = consul_connection,
                                     .scope = consul_login_scope,
                                     .logout_header = "X-Consul-Token"};

WatchReply read_consul_reply(const WatchQuery& /*query*/, const net::HttpResponse& response,
                             const std::string& position) {
  WatchReply reply = read_blocking_reply(response, position, "x-consul-index");
  // An entry that the token may not read changes only a header.
  if (ConsulClient::is_filtered(response)) ++reply.digest;
  return reply;
}

void check_consul(ClusterChecks& checks, const ServiceSettings& settings) {
  ConsulClient consul(settings);
  checks.check_leader("Consul", consul.http(), consul.request({}, "status/leader"));
  const net::HttpResponse response = consul.http().send(consul.request({}, "acl/token/self"));
  if (checks.needs_no_token(response)) return;
  const std::string file = settings.text("token_file");
  if (file.empty() && settings.text("token").empty()) {
    return checks.add(CheckStatus::kWarning, "there is none, so only the agent's default token applies",
                      "set CONSUL_HTTP_TOKEN, or token in the consul block");
  }
  const std::string origin = file.empty() ? checks.block().origin("token") : file;
  if (response.status == 403) ClusterChecks::refuse_token(origin);
  if (!response.ok()) throw Error(consul.failure(response, "the token"));
  const Value token = json_reply(consul.http(), response);
  checks.token_is_valid(origin, describe_policies(token["Policies"]), token["ExpirationTime"]);
}

/// The resource of a service whose certificate is asked for, which takes the right to write it.
constexpr std::string_view kOwnService = "own service";

void add_catalog_rules(const ListedCall& call, std::set<std::pair<std::string, std::string>>& rules) {
  const std::string& path = call.reference.path;
  const std::string name = path.substr(path.rfind('/') + 1);
  if (path == "name") rules.emplace("agent_prefix", "");
  if (path.starts_with("ca/leaf/") && call.path_known()) rules.emplace(kOwnService, name);
  if (path == "services" || path.starts_with("node/")) rules.emplace("service_prefix", "");
  if (path == "nodes" || path == "services" || (path.starts_with("node/") && !call.path_known()))
    rules.emplace("node_prefix", "");
  if (path.starts_with("node/") && call.path_known()) rules.emplace("node", name);
}

/// Leaves out each rule that a wider one covers.
std::string rules_text(const std::set<std::pair<std::string, std::string>>& rules) {
  std::string text;
  const auto is_covered = [&](const std::string& resource, const std::string& name) {
    const bool is_prefix = resource.ends_with("_prefix");
    for (size_t length = 0; length + (is_prefix ? 1 : 0) <= name.size(); ++length) {
      if (rules.contains({is_prefix ? resource : resource + "_prefix", name.substr(0, length)})) return true;
    }
    return false;
  };
  for (const auto& [resource, name] : rules) {
    if (resource == kOwnService) {
      text += fmt::format("service {} {{ policy = \"write\" }}\n", policy_string(name));
    } else if (!is_covered(resource, name) &&
               (resource != "service" || !rules.contains({std::string(kOwnService), name}))) {
      text += fmt::format("{} {} {{ policy = \"read\" }}\n", resource, policy_string(name));
    }
  }
  return text;
}

PolicyText consul_policy(const PolicyRequest& request) {
  PolicyText policy;
  std::set<std::pair<std::string, std::string>> rules;
  const bool lists_services = std::ranges::any_of(request.calls, [](const ListedCall& call) {
    return &kind_of(call.reference) == &kConsulCatalogKind && call.reference.path == "services";
  });
  for (const ListedCall& call : request.calls) {
    const Kind* kind = &kind_of(call.reference);
    const std::string& start = call.path_parts.front();
    if (kind == &kConsulCatalogKind || kind == &kConsulAgentKind) {
      if (!start.starts_with("ca/leaf") || policy.admit(call, false)) add_catalog_rules(call, rules);
      continue;
    }
    // A name that is not known mostly comes from the list of all services, which needs the widest rule itself.
    if (!policy.admit(call, !start.empty() || (kind == &kConsulServiceKind && lists_services))) continue;
    const std::string resource = kind == &kConsulServiceKind ? "service" : "key";
    if (!call.path_known()) {
      rules.emplace(resource + "_prefix", start);
    } else if (kind == &kConsulTreeKind) {
      rules.emplace("key_prefix", call.reference.spelling == PathSpelling::kInlay ? start + "/" : start);
    } else {
      rules.emplace(resource, start);
    }
    if (kind == &kConsulServiceKind) rules.emplace("node_prefix", "");
    // The mesh reaches a service through proxies, which have names of their own.
    if (call.reference.params.contains("connect")) rules.emplace("service_prefix", "");
  }
  policy.text += rules_text(rules);
  return policy;
}

constexpr const Kind* kConsulKinds[] = {&kConsulKeyKind, &kConsulTreeKind, &kConsulServiceKind, &kConsulCatalogKind,
                                        &kConsulAgentKind};

}  // namespace

const Service kConsulService = {
    .name = "consul",
    .doc = "This block says how inlay reaches a Consul cluster. See docs/sources.md.",
    .settings = kConsulSettings,
    .kinds = kConsulKinds,
    .connect = connect_with_settings<ConsulClient>,
    .diagnose = {check_consul, "CONSUL_HTTP_ADDR", "Consul at its default address"},
    .policy = consul_policy,
    .full_address = consul_address,
    .most_requests = 32,
    .login = &kConsulLogin,
};

const WatchProtocol kConsulBlockingQuery = {wait_beyond_index, read_consul_reply};

ConsulClient::ConsulClient(ServiceSettings settings)
    : settings_(std::move(settings)), http_(consul_connection(settings_)) {
  // As for the `consul` command, a token file wins over a token unless the file is empty.
  if (settings_.values.contains("token_file")) token_ = credential_in(settings_.text("token_file"));
  if (token_.empty()) token_ = credential(settings_.text("token"));
}

net::HttpRequest ConsulClient::request(const Reference& reference, std::string_view path, net::UrlQuery query) const {
  for (const auto& [name, setting] : {std::pair{"dc", "datacenter"}, {"ns", "namespace"}, {"partition", "partition"}}) {
    query[name] = parameter(reference, setting);
    if (query[name].empty()) query[name] = settings_.text(setting);
  }
  for (const char* name : {"near", "peer", "sameness-group"}) query[name] = parameter(reference, name);
  return {.path = "/v1/" + net::escape_path(path) + net::query_text(query), .headers = {{"X-Consul-Token", token_}}};
}

WatchQuery ConsulClient::watch(std::vector<Reference> references, std::string_view path, net::UrlQuery query,
                               const WatchProtocol& protocol) {
  net::HttpRequest present = request(references.front(), path, std::move(query));
  return {&protocol, http_.connection(), std::move(present), std::move(references)};
}

bool ConsulClient::is_absence(const net::HttpResponse& response) {
  return response.status == 404 && response.headers.contains("x-consul-index");
}

bool ConsulClient::is_filtered(const net::HttpResponse& response) {
  return response.header("x-consul-results-filtered-by-acls") == "true";
}

bool ConsulClient::accepts_partial(const Reference& reference) const {
  const std::string own = parameter(reference, "partial");
  return own.empty() ? settings_.is_true("partial") : own == "true";
}

void ConsulClient::expect_whole(const Reference& reference, const net::HttpResponse& response,
                                std::string_view what) const {
  if (!is_filtered(response) || accepts_partial(reference)) return;
  throw Error(unavailable_at(
      http_, "Consul left out what the token may not read", fmt::format("all or part of {} is forbidden", what),
      "let the token read all of it, or accept the rest with partial = true, in the call or the consul block"));
}

Diagnostic ConsulClient::failure(const net::HttpResponse& response, std::string_view what) const {
  if (response.status == 403 && body_has(response, "ACL not found")) {
    return unavailable_at(http_, "the Consul token is not valid", "it is unknown",
                          "check that the token is for this cluster");
  }
  if (response.status == 403) {
    return unavailable_at(http_, kConsulDenies, fmt::format("{} is forbidden", what),
                          token_.empty() ? Literal("no token is set: set CONSUL_HTTP_TOKEN")
                                         : "'inlay refs -policy consul FILE' prints the policy that a file needs");
  }
  if (response.status == 500 && body_has(response, "No path to datacenter")) {
    return unavailable_at(http_, "Consul cannot reach that datacenter", fmt::format("asked for {}", what),
                          "check its name with 'consul catalog datacenters'");
  }
  Diagnostic general = general_failure("Consul", http_, response, what);
  if (response.status == 400 && !(settings_.text("namespace") + settings_.text("partition")).empty()) {
    general.hint = "namespaces and partitions need Consul Enterprise";
  }
  return general;
}

std::vector<resolve::ReadPermission> ConsulClient::check(std::span<const Resource> resources) {
  using Verdict = resolve::ReadPermission::Verdict;
  std::vector<resolve::ReadPermission> verdicts;
  while (!resources.empty()) {
    const auto some = resources.first(std::min(resources.size(), kMostChecksInARequest));
    resources = resources.subspan(some.size());
    std::vector<Value> questions;
    for (const auto& [type, name] : some) {
      questions.push_back(Value::map(
          {{"Resource", Value::text(type)}, {"Segment", Value::text(name)}, {"Access", Value::text("read")}}));
    }
    net::HttpRequest question = request({}, "internal/acl/authorize");
    question.method = "POST";
    question.body = formats::to_json(Value::seq(std::move(questions)));
    const net::HttpResponse response = http_.send(question);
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
