#include <unistd.h>

#include <algorithm>

#include "config/config.h"
#include "config/services.h"
#include "doctor/doctor.h"
#include "formats/json.h"
#include "formats/time.h"
#include "project/project.h"
#include "project/run.h"
#include "sources/consul_client.h"
#include "sources/credential.h"
#include "sources/exchange.h"
#include "sources/kubeconfig.h"
#include "sources/services.h"
#include "value/plain.h"

namespace inlay::doctor {
namespace {

using Status = Check::Status;
using Moment = std::chrono::system_clock::time_point;

constexpr std::chrono::milliseconds kPatience = std::chrono::seconds(5);
constexpr std::chrono::minutes kSoon(15);

[[noreturn]] void hold_back(std::string what) {
  throw Error({.summary = kHeldBack, .detail = std::move(what), .cause = Cause::kUnavailable});
}

using config::has_own_address;

/// `~/.kube/config` names nothing: it is a default, and its current context may be any cluster.
bool names_kubernetes(const config::Section& cluster) {
  if (cluster.where() || cluster.setting("kubeconfig") || cluster.setting("context")) return true;
  const std::string usual = environment("HOME").value_or("") + "/.kube/config";
  return environment("KUBERNETES_SERVICE_HOST") && ::access(usual.c_str(), F_OK) != 0;
}

template <typename Settings>
Settings impatient(Settings settings) {
  settings.connection.timeout = std::min(settings.connection.timeout, kPatience);
  settings.connection.max_retries = 0;
  return settings;
}

template <typename Settings>
Settings if_named(const config::Section& cluster, std::string_view service, Settings settings) {
  if (has_own_address(cluster) && !settings.connection.address.empty()) return impatient(std::move(settings));
  hold_back(fmt::format("reading from {} at its default address", service));
}

Value reply_of(const net::Client& client, const net::Response& response) {
  Value reply;
  sources::expect_reply(client, [&] { reply = formats::parse_json(response.body); });
  return reply;
}

/// Of a list of names, or of objects with a `Name`.
std::string policies_in(const Value& policies) {
  std::vector<std::string> names;
  for (const Value& policy : items_or_none(policies)) {
    names.push_back(text_or_empty(policy.is_map() ? policy["Name"] : policy));
  }
  return names.empty() ? "no policy of its own" : "policies " + join(names, ", ");
}

std::optional<Moment> moment_in(const Value& text) {
  const std::optional<formats::Timestamp> time = formats::parse_rfc3339(text_or_empty(text));
  if (!time || time->unix_seconds <= 0) return std::nullopt;
  return std::chrono::system_clock::from_time_t(time->unix_seconds);
}

bool is_plain_http_to_another_host(std::string_view address) {
  const std::optional<net::Url> url = net::Url::parse(address);
  return url && !url->secure() && url->host != "localhost" && url->host != "[::1]" && !url->host.starts_with("127.");
}

/// The checks of one cluster: its server and then, if that answers, its token.
class ClusterChecks {
 public:
  ClusterChecks(std::vector<Check>& checks, std::string_view service, const config::Section& block)
      : checks_(checks), block_(block), name_(service) {
    if (service != "nomad" && block.label() != kDefaultCluster) name_ += fmt::format(" \"{}\"", block.label());
  }

  const config::Section& block() const { return block_; }

  void add(Status status, std::string detail, Literal hint = {}) {
    checks_.push_back({name_, status, std::move(detail), hint});
  }
  void fail(const Error& error) { checks_.push_back(failed_check(name_, error.first())); }

  /// What is added afterwards is about the token.
  void server_answers(const net::Client& client, const net::Connection& connection, std::string_view origin) {
    const std::string detail = fmt::format("{}, from {}", client.address(), origin);
    if (connection.tls.skip_verify) {
      add(Status::kWarning, detail + "; its certificate is not checked", "name its CA, and turn the check on again");
    } else if (is_plain_http_to_another_host(client.address())) {
      add(Status::kWarning, detail + "; tokens and secrets travel unencrypted", "give it an https:// address");
    } else {
      add(Status::kOk, detail);
    }
    name_ += " token";
  }

  void token_is_valid(std::string_view origin, std::string_view rights, std::optional<Moment> ends) {
    const std::string end = ends ? "expires at " + project::describe_end({.ends = *ends}) : "never expires";
    const std::string detail = fmt::format("from {}; {}; {}", origin, rights, end);
    if (ends && *ends < std::chrono::system_clock::now() + kSoon)
      return add(Status::kWarning, detail, "renew it, or get a new one");
    add(Status::kOk, detail);
  }

  std::string origin_of(std::string_view key) const {
    const std::optional<config::Setting> setting = block_.setting(key);
    return setting ? setting->origin() : "";
  }

  [[noreturn]] void refuse_token(std::string_view origin) const {
    throw Error({.summary = "the token is not valid",
                 .detail = fmt::format("the one from {} is expired, revoked or unknown", origin),
                 .hint = "get a new one, and check that it is for this cluster"});
  }

 private:
  std::vector<Check>& checks_;
  config::Section block_;
  std::string name_;
};

void check_vault_server(ClusterChecks& checks, sources::VaultSettings settings) {
  settings.token = settings.name_space = "";
  settings.auth.reset();
  sources::VaultClient vault(settings);
  const Value seal = vault.call("GET", "sys/seal-status");
  bool is_initialised = false;
  bool is_sealed = false;
  sources::expect_reply(vault.http(), [&] {
    is_initialised = seal["initialized"].as_bool();
    is_sealed = seal["sealed"].as_bool();
  });
  if (!is_initialised)
    throw Error(
        {.summary = "Vault is not initialised", .detail = vault.address(), .hint = "run 'vault operator init'"});
  if (is_sealed)
    throw Error({.summary = "Vault is sealed", .detail = vault.address(), .hint = "have it unsealed, then try again"});
  checks.server_answers(vault.http(), settings.connection, checks.origin_of("address"));
}

void check_login(ClusterChecks& checks, const sources::VaultAuth& auth) {
  for (const std::string& file : {auth.role_id_file, auth.secret_id_file, auth.jwt_file}) {
    if (file.empty() || !sources::credential_in(file).empty()) continue;
    throw Error({.summary = "the file of a Vault login is empty", .detail = file, .hint = "put the credential in it"});
  }
  checks.add(Status::kUnchecked,
             fmt::format("from a login by {}, which would issue one",
                         sources::kAuthMethods.at(static_cast<size_t>(auth.method))),
             "'inlay refs -check FILE' logs in, and says what the token may read");
}

void check_vault(ClusterChecks& checks, const sources::SettingsLookup& lookup) {
  const sources::VaultSettings settings = if_named(checks.block(), "Vault", lookup.vault(checks.block().label()));
  check_vault_server(checks, settings);
  sources::VaultClient vault(settings);
  if (vault.login() == sources::VaultClient::Login::kByMethod) return check_login(checks, *settings.auth);

  constexpr std::string_view kPath = "auth/token/lookup-self";
  const net::Response response = vault.http().send(vault.request("GET", kPath));
  std::string origin = settings.auth ? settings.auth->token_file : checks.origin_of("token");
  if (!vault.has_token()) origin = "a proxy that adds it";
  if (response.status == 403 && vault.has_token()) {
    if (sources::body_has(response, "invalid token")) checks.refuse_token(origin);
    return checks.add(Status::kUnchecked, fmt::format("from {}; it may not look itself up, or is not valid", origin),
                      "to have its end known, grant it read on auth/token/lookup-self");
  }
  const Value token = vault.reply_in(response, kPath)["data"];
  checks.token_is_valid(origin, policies_in(token["policies"]), moment_in(token["expire_time"]));
}

/// For Consul and Nomad, which answer `status/leader` alike.
void expect_leader(const net::Client& client, const net::Response& response) {
  std::string leader;
  if (response.ok()) sources::expect_reply(client, [&] { leader = formats::parse_json(response.body).as_text(); });
  if (!leader.empty()) return;
  throw Error({.summary = "the cluster has no leader",
               .detail = client.address(),
               .hint = "check that most of its servers run, and look at their logs"});
}

bool says_acls_are_off(const net::Response& response) {
  return sources::body_has(response, "ACL support disabled") || sources::body_has(response, "acls-disabled");
}

void check_consul(ClusterChecks& checks, const sources::SettingsLookup& lookup) {
  const sources::ConsulSettings settings = if_named(checks.block(), "Consul", lookup.consul(checks.block().label()));
  sources::ConsulClient consul(settings);
  net::Request anonymous = consul.request({}, "status/leader");
  anonymous.headers.clear();
  const net::Response leader = consul.http().send(anonymous);
  if (!leader.ok()) throw Error(sources::general_failure("Consul", consul.http(), leader, "its leader"));
  expect_leader(consul.http(), leader);
  checks.server_answers(consul.http(), settings.connection, checks.origin_of("address"));

  const net::Response response = consul.http().send(consul.request({}, "acl/token/self"));
  if (says_acls_are_off(response)) return checks.add(Status::kOk, "none is needed, since ACLs are off");
  if (settings.token.empty() && settings.token_file.empty()) {
    return checks.add(Status::kWarning, "there is none, so only the agent's default token applies",
                      "set CONSUL_HTTP_TOKEN, or token in the consul block");
  }
  const std::string origin = settings.token_file.empty() ? checks.origin_of("token") : settings.token_file;
  if (response.status == 403) checks.refuse_token(origin);
  if (!response.ok()) throw Error(consul.failure(response, "the token"));
  const Value token = reply_of(consul.http(), response);
  checks.token_is_valid(origin, policies_in(token["Policies"]), moment_in(token["ExpirationTime"]));
}

void check_nomad(ClusterChecks& checks, const sources::SettingsLookup& lookup) {
  sources::NomadClient nomad(if_named(checks.block(), "Nomad", lookup.nomad()));
  net::Request anonymous = nomad.request("GET", "status/leader");
  anonymous.headers.clear();
  const net::Response leader = nomad.send(anonymous);
  if (!leader.ok() && !leader.body.starts_with("No cluster leader"))
    throw Error(sources::general_failure("Nomad", nomad.http(), leader, "its leader"));
  expect_leader(nomad.http(), leader);
  checks.server_answers(nomad.http(), nomad.settings().connection, checks.origin_of("address"));

  const net::Response response = nomad.send(nomad.request("GET", "acl/token/self"));
  if (says_acls_are_off(response)) return checks.add(Status::kOk, "none is needed, since ACLs are off");
  if (nomad.settings().token.empty()) {
    return checks.add(Status::kWarning, "there is none, so only the anonymous policy applies",
                      "set NOMAD_TOKEN, or token in the nomad block");
  }
  const std::string origin = checks.origin_of("token");
  // Nomad answers 500 for a token that has expired, or is no UUID.
  const bool blames_token = response.status == 500 && sources::body_has(response, "token");
  if (response.status == 403 || response.status == 404 || blames_token) checks.refuse_token(origin);
  if (!response.ok()) throw Error(nomad.failure(response, "the token"));
  const Value token = reply_of(nomad.http(), response);
  const bool manages = text_or_empty(token["Type"]) == "management";
  checks.token_is_valid(origin, manages ? "a management token" : policies_in(token["Policies"]),
                        moment_in(token["ExpirationTime"]));
}

void check_kubernetes(ClusterChecks& checks, const sources::SettingsLookup& lookup) {
  const sources::KubernetesSettings settings = lookup.kubernetes(checks.block().label());
  const sources::KubernetesAccess access = impatient(sources::find_kubernetes(settings));
  net::Client http(access.connection);
  // Every user who has signed in may ask this, and nobody else.
  const net::Response response = http.send({.path = "/api", .headers = access.headers});
  const bool is_refused = response.status == 401 || response.status == 403;
  if (!response.ok() && !is_refused) throw Error(sources::general_failure("Kubernetes", http, response, "/api"));
  const std::string usual = checks.block().where() ? checks.block().where().place() : "the pod";
  checks.server_answers(http, access.connection, settings.kubeconfig.empty() ? usual : settings.kubeconfig);
  if (!is_refused) return checks.add(Status::kOk, "accepted; the namespace is " + access.name_space);
  checks.add(Status::kError, "the credentials are missing, expired or unknown",
             "check that 'kubectl auth whoami' works");
}

struct ServerKind {
  std::string_view block;
  bool (*is_named)(const config::Section&);
  void (*check)(ClusterChecks&, const sources::SettingsLookup&);
  std::string_view variable;
};

constexpr ServerKind kServerKinds[] = {
    {"vault", has_own_address, check_vault, "VAULT_ADDR"},
    {"consul", has_own_address, check_consul, "CONSUL_HTTP_ADDR"},
    {"nomad", has_own_address, check_nomad, "NOMAD_ADDR"},
    {"kubernetes", names_kubernetes, check_kubernetes, "KUBECONFIG"},
};

}  // namespace

void confine(Session& session) {
  const config::Section root = session.configuration().root();
  sources::SettingsLookup& lookup = session.services().settings();
  lookup.vault = [root, configured = lookup.vault](const std::string& cluster) {
    sources::VaultSettings settings = configured(cluster);
    if (settings.auth && settings.auth->method != sources::VaultAuth::Method::kTokenFile)
      hold_back("logging in to Vault");
    return if_named(*root.block("vault", cluster), "Vault", std::move(settings));
  };
  lookup.consul = [root, configured = lookup.consul](const std::string& cluster) {
    sources::ConsulSettings settings = configured(cluster);
    return if_named(*root.block("consul", cluster), "Consul", std::move(settings));
  };
  lookup.nomad = [root, configured = lookup.nomad] { return if_named(*root.block("nomad"), "Nomad", configured()); };
  lookup.kubernetes = [root, configured = lookup.kubernetes](const std::string& cluster) {
    sources::KubernetesSettings settings = configured(cluster);
    if (!names_kubernetes(*root.block("kubernetes", cluster))) hold_back("reading from the cluster of ~/.kube/config");
    return settings;
  };
  session.sources().add("vault_issue", [](const std::string& /*cluster*/) -> std::shared_ptr<resolve::Source> {
    hold_back("issuing a credential");
  });
}

std::vector<Check> check_servers(Session& session) {
  const config::Section root = session.configuration().root();
  const sources::SettingsLookup lookup = session.service_settings();
  std::vector<Check> all;
  for (const ServerKind& kind : kServerKinds) {
    for (const config::Section& block :
         kind.block == "nomad" ? std::vector{*root.block("nomad")} : root.blocks(kind.block)) {
      ClusterChecks checks(all, kind.block, block);
      if (!kind.is_named(block)) {
        checks.add(Status::kAbsent, fmt::format("not configured: neither {} nor a block names one", kind.variable));
        continue;
      }
      try {
        kind.check(checks, lookup);
      } catch (const Error& error) {
        checks.fail(error);
      }
    }
  }
  return all;
}

}  // namespace inlay::doctor
