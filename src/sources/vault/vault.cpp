// Vault's row: its settings, its environment and its checks for `doctor`.
#include "sources/vault/vault.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/strings.h"
#include "base/suggest.h"
#include "sources/diagnosis.h"
#include "sources/exchange.h"
#include "sources/vault/internal.h"

namespace inlay::sources {
namespace {

using enum SettingType;

void check_auth_method(const std::string& label) {
  if (std::ranges::count(kAuthMethods, label) > 0) return;
  throw Error({.summary = "no such way to log in to Vault",
               .detail = fmt::format("\"{}\"", label),
               .suggestion = suggest(label, kAuthMethods),
               .hint = "use token_file, approle, jwt, kubernetes, cert, aws, gcp or azure"});
}

constexpr SettingRow kVaultSettings[] = {
    {.key = "address",
     .variables = "VAULT_AGENT_ADDR VAULT_ADDR BAO_AGENT_ADDR BAO_ADDR",
     .preset = "https://127.0.0.1:8200"},
    {"token", kString, "VAULT_TOKEN BAO_TOKEN", kToken, "login"},
    {"", kPath, "BAO_TOKEN_PATH", kTokenFile},
    {"token_helper", kPath, "", kTokenFile, "login"},
    {"unwrap_token", kBool},
    {"namespace", kString, "VAULT_NAMESPACE BAO_NAMESPACE"},
    {"ca_file", kPath, "VAULT_CACERT BAO_CACERT", {}, "ca"},
    {"ca_path", kPath, "VAULT_CAPATH BAO_CAPATH", {}, "ca"},
    {"ca_pem", kString, "VAULT_CACERT_BYTES BAO_CACERT_BYTES", {}, "ca"},
    {"cert_file", kPath, "VAULT_CLIENT_CERT BAO_CLIENT_CERT", kKeyFile, "cert"},
    {"key_file", kPath, "VAULT_CLIENT_KEY BAO_CLIENT_KEY", kKeyFile, "key"},
    {"cert_pem", kString, "BAO_CLIENT_CERT_BYTES", kKeyFile, "cert"},
    {"key_pem", kString, "BAO_CLIENT_KEY_BYTES", kPrivateKey, "key"},
    {"tls_server_name", kString, "VAULT_TLS_SERVER_NAME BAO_TLS_SERVER_NAME"},
    {"tls_skip_verify", kBool, "VAULT_SKIP_VERIFY BAO_SKIP_VERIFY"},
    {"proxy", kString, "VAULT_PROXY_ADDR VAULT_HTTP_PROXY BAO_PROXY_ADDR BAO_HTTP_PROXY"},
    {"timeout", kDuration, "VAULT_CLIENT_TIMEOUT BAO_CLIENT_TIMEOUT"},
    {"max_retries", kInteger, "VAULT_MAX_RETRIES BAO_MAX_RETRIES"},
    {"disable_redirects", kBool, "VAULT_DISABLE_REDIRECTS BAO_DISABLE_REDIRECTS"},
    {.key = "headers",
     .variables = "VAULT_HEADERS BAO_HEADERS",
     .credential = CredentialRules{.is_hidden = true, .is_bound_to_address = true},
     .check = [](const std::string& json) { parse_headers(json); }},
    {.key = "auth", .type = kLabelledBlock, .group = "login", .check = check_auth_method},
    {"auth.mount"},
    {"auth.role"},
    {"auth.token_file", kPath},
    {"auth.role_id", kString, "", {}, "role_id"},
    {"auth.role_id_file", kPath, "", {}, "role_id"},
    {"auth.secret_id", kString, "", kToken, "secret_id"},
    {"auth.secret_id_file", kPath, "", kTokenFile, "secret_id"},
    {"auth.secret_id_wrapped", kBool},
    {"auth.secret_id_wrapping_path"},
    {"auth.remove_file", kBool},
    {"auth.jwt", kString, "", kToken, "jwt"},
    {"auth.jwt_file", kPath, "", kTokenFile, "jwt"},
    {"auth.type"},
    {"auth.header_value"},
    {"auth.region"},
    {"auth.profile"},
    {"auth.access_key"},
    {"auth.secret_key", kString, "", kToken},
    {"auth.session_token", kString, "", kToken},
    {"auth.service_account"},
    {"auth.credentials", kString, "", kToken},
    {"auth.jwt_exp", kInteger},
    {"auth.resource"},
    {"auth.client_id"},
    {"auth.object_id"},
    {"auth.scope"},
    {"auth.authenticate_from_environment", kBool},
};

/// Whether OpenBao's variables count in place of Vault's. The family that names an address decides, or else the one
/// that has a token. If both do, Vault's counts.
bool names_openbao() {
  if (environment("VAULT_ADDR") || environment("VAULT_AGENT_ADDR")) return false;
  if (environment("BAO_ADDR") || environment("BAO_AGENT_ADDR")) return true;
  return !environment("VAULT_TOKEN") && (environment("BAO_TOKEN") || environment("BAO_TOKEN_PATH"));
}

/// The variable that gives `row` its value, in the family that counts. As for `bao`, a variable of Vault's stands in
/// for one of OpenBao's that is not set, but never with a token.
std::optional<std::string> variable_for(const SettingRow& row, bool is_openbao) {
  const std::vector<std::string_view> names = split(row.variables, " ");
  for (const std::string_view listed : names) {
    if (!listed.starts_with(is_openbao ? "BAO_" : "VAULT_")) continue;
    std::string name(listed);
    if (name.ends_with("_BYTES") && row.credential.is_withheld && environment("BAO_CLIENT_CERT")) continue;
    const std::string of_vault = replace_all(name, "BAO_", "VAULT_");
    const bool may_stand_in = !row.credential.is_bound_to_address && std::ranges::count(names, of_vault) > 0;
    if (may_stand_in && std::getenv(name.c_str()) == nullptr) name = of_vault;
    if (environment(name.c_str())) return name;
  }
  return std::nullopt;
}

/// Gives the token that `vault login` or `bao login` left, or an empty text if none can be read.
std::string saved_token(const std::string& path) {
  // A program's first exception is slow, and most runs have no such file.
  if (::access(path.c_str(), R_OK) != 0) return "";
  try {
    return credential_in(path);
  } catch (const Error&) {
    return "";
  }
}

std::vector<EnvironmentSetting> vault_environment(const Service& service) {
  const bool is_openbao = names_openbao();
  std::vector<EnvironmentSetting> found;
  for (const SettingRow& row : service.settings) {
    const std::optional<std::string> name = row.key.empty() ? std::nullopt : variable_for(row, is_openbao);
    if (name) found.push_back({row.key, *environment(name->c_str()), *name});
  }
  if (std::ranges::count(found, "token", &EnvironmentSetting::key) > 0) return found;
  if (std::optional<EnvironmentSetting> helper = configured_token_helper(is_openbao)) {
    found.push_back(*std::move(helper));
    return found;
  }
  const std::optional<std::string> named = is_openbao ? environment("BAO_TOKEN_PATH") : std::nullopt;
  const std::optional<std::string> home = environment("HOME");
  if (!named && !home) return found;
  if (std::string token = saved_token(named ? *named : *home + "/.vault-token"); !token.empty()) {
    found.push_back({"token", std::move(token), named ? "BAO_TOKEN_PATH" : "~/.vault-token"});
  }
  return found;
}

void check_vault_server(ClusterChecks& checks, ServiceSettings settings) {
  // Only a gateway's headers go along: the seal's status needs no token, and belongs to no namespace.
  std::erase_if(settings.values,
                [](const auto& value) { return value.first != "headers" && value.first != "disable_redirects"; });
  VaultClient vault(std::move(settings));
  const Value seal = vault.call("GET", "sys/seal-status");
  bool is_initialised = false;
  bool is_sealed = false;
  expect_reply(vault.http(), [&] {
    is_initialised = seal["initialized"].as_bool();
    is_sealed = seal["sealed"].as_bool();
  });
  if (!is_initialised)
    throw Error(
        {.summary = "Vault is not initialised", .detail = vault.address(), .hint = "run 'vault operator init'"});
  if (is_sealed)
    throw Error({.summary = "Vault is sealed", .detail = vault.address(), .hint = "have it unsealed, then try again"});
  checks.server_answers(vault.http(), checks.block().origin("address"));
}

void check_login(ClusterChecks& checks, const ServiceSettings& settings) {
  for (const char* key : {"auth.role_id_file", "auth.secret_id_file", "auth.jwt_file"}) {
    const std::string file = settings.text(key);
    if (file.empty() || !credential_in(file).empty()) continue;
    throw Error({.summary = "the file of a Vault login is empty", .detail = file, .hint = "put the credential in it"});
  }
  checks.add(CheckStatus::kUnchecked, fmt::format("from a login by {}, which would issue one", settings.text("auth")),
             "'inlay refs -check FILE' logs in, and says what the token may read");
}

void check_vault(ClusterChecks& checks, const ServiceSettings& settings) {
  check_vault_server(checks, settings);
  VaultClient vault(with_helper_token(checks.services(), checks.block(), settings));
  if (vault.login() == VaultClient::Login::kByMethod) return check_login(checks, settings);

  constexpr std::string_view kPath = "auth/token/lookup-self";
  const net::HttpResponse response = vault.http().send(vault.request("GET", kPath));
  std::string origin = vault.login() == VaultClient::Login::kFromFile ? settings.text("auth.token_file")
                                                                      : checks.block().origin("token");
  if (origin.empty() && settings.values.contains("token_helper")) origin = settings.text("token_helper");
  if (!vault.has_token()) origin = "a proxy that adds it";
  if (response.status == 403 && vault.has_token()) {
    if (body_has(response, "invalid token")) ClusterChecks::refuse_token(origin);
    return checks.add(CheckStatus::kUnchecked,
                      fmt::format("from {}; it may not look itself up, or is not valid", origin),
                      "to have its end known, grant it read on auth/token/lookup-self");
  }
  const Value token = vault.reply_in(response, kPath)["data"];
  checks.token_is_valid(origin, describe_policies(token["policies"]), token["expire_time"]);
}

std::unique_ptr<ServiceClient> connect_vault(Services& services, const ClusterBlock& block) {
  return std::make_unique<VaultCluster>(services, block.name());
}

constexpr const Kind* kVaultKinds[] = {&kVaultKind, &kVaultIssueKind, &kVaultListKind, &kVaultTokenKind};

}  // namespace

const Service kVaultService = {
    .name = "vault",
    .settings = kVaultSettings,
    .kinds = kVaultKinds,
    .connect = connect_vault,
    .diagnose = {check_vault, "VAULT_ADDR", "Vault at its default address"},
    .policy = vault_policy,
    .environment = vault_environment,
    .most_requests = 100,
    .most_requests_in_watch = 100,
};

}  // namespace inlay::sources
