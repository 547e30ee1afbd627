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
    {"token",
     "inlay sends this token with each request. Without one, it asks the token helper, or else reads `~/.vault-token`.",
     kString, "VAULT_TOKEN BAO_TOKEN", kToken, "login"},
    {.type = kPath, .variables = "BAO_TOKEN_PATH", .credential = kTokenFile},
    {"token_helper",
     "inlay runs this program with the argument `get` to learn the token. The default is the helper that `~/.vault` "
     "names.",
     kPath, "", kTokenFile, "login"},
    {"unwrap_token",
     "With true, the token is a wrapping token, which inlay unwraps first. That holds for the token of `auth "
     "\"token_file\"` too.",
     kBool},
    {"namespace", "inlay reads in this namespace.", kString, "VAULT_NAMESPACE BAO_NAMESPACE"},
    {"ca_file", kUsualMeaning, kPath, "VAULT_CACERT BAO_CACERT", {}, "ca"},
    {"ca_path", kUsualMeaning, kPath, "VAULT_CAPATH BAO_CAPATH", {}, "ca"},
    {"ca_pem",
     "This is the text of the CA certificates to trust, in place of a file.",
     kString,
     "VAULT_CACERT_BYTES BAO_CACERT_BYTES",
     {},
     "ca"},
    {"cert_file", kUsualMeaning, kPath, "VAULT_CLIENT_CERT BAO_CLIENT_CERT", kKeyFile, "cert"},
    {"key_file", kUsualMeaning, kPath, "VAULT_CLIENT_KEY BAO_CLIENT_KEY", kKeyFile, "key"},
    {"cert_pem", "This is the text of the client certificate, in place of `cert_file`.", kString,
     "BAO_CLIENT_CERT_BYTES", kKeyFile, "cert"},
    {"key_pem", "This is the text of the client's private key, in place of `key_file`.", kString,
     "BAO_CLIENT_KEY_BYTES", kPrivateKey, "key"},
    {"tls_server_name", kUsualMeaning, kString, "VAULT_TLS_SERVER_NAME BAO_TLS_SERVER_NAME"},
    {"tls_skip_verify", kUsualMeaning, kBool, "VAULT_SKIP_VERIFY BAO_SKIP_VERIFY"},
    {"proxy", "Every request to this cluster goes through this proxy, whatever `HTTPS_PROXY` and `NO_PROXY` say.",
     kString, "VAULT_PROXY_ADDR VAULT_HTTP_PROXY BAO_PROXY_ADDR BAO_HTTP_PROXY"},
    {"timeout", kUsualMeaning, kDuration, "VAULT_CLIENT_TIMEOUT BAO_CLIENT_TIMEOUT"},
    {"max_retries", kUsualMeaning, kInteger, "VAULT_MAX_RETRIES BAO_MAX_RETRIES"},
    {"disable_redirects", "With true, inlay does not follow a standby server's redirect to the active one.", kBool,
     "VAULT_DISABLE_REDIRECTS BAO_DISABLE_REDIRECTS"},
    {.key = "headers",
     .doc = "inlay adds the headers of this JSON object to each request, as a gateway may demand.",
     .variables = "VAULT_HEADERS BAO_HEADERS",
     .credential = CredentialRules{.is_hidden = true, .is_bound_to_address = true},
     .check = [](const std::string& json) { parse_headers(json); }},
    {.key = "auth",
     .doc = "This block makes inlay log in to Vault, in place of using a token. Its label is the method: `token_file`, "
            "`approle`, `jwt`, `kubernetes`, `cert`, `aws`, `gcp` or `azure`. `cert` logs in with the `cert_file` and "
            "`key_file` of the `vault` block. If there are several `auth` blocks, the last one counts.",
     .type = kLabelledBlock,
     .group = "login",
     .check = check_auth_method},
    {"auth.mount",
     "The method is mounted at this path, which is its own name by default. Every method but `token_file` takes it."},
    {"auth.role",
     "inlay logs in with this role. Every method but `token_file` and `approle` takes it, and `kubernetes`, `gcp` and "
     "`azure` need it."},
    {"auth.token_file",
     "For `token_file`, this file holds the token, as the sink of a Vault Agent does. inlay never revokes that token.",
     kPath},
    {"auth.role_id", "For `approle`, this is the role id.", kString, "", {}, "role_id"},
    {"auth.role_id_file", "For `approle`, this file holds the role id.", kPath, "", {}, "role_id"},
    {"auth.secret_id", "For `approle`, this is the secret id.", kString, "", kToken, "secret_id"},
    {"auth.secret_id_file", "For `approle`, this file holds the secret id.", kPath, "", kTokenFile, "secret_id"},
    {"auth.secret_id_wrapped",
     "For `approle`, true says that the secret id is a wrapping token, which inlay unwraps first.", kBool},
    {"auth.secret_id_wrapping_path",
     "For `approle`, the secret id is a wrapping token, and inlay checks that it was made at this path."},
    {"auth.remove_file",
     "For `approle` and `jwt`, true makes any command that logs in remove the file of the secret id or the JWT "
     "afterwards. inlay keeps the credential in memory for later logins.",
     kBool},
    {"auth.jwt", "For `jwt`, this is the token to log in with.", kString, "", kToken, "jwt"},
    {"auth.jwt_file",
     "For `jwt` and `kubernetes`, this file holds the token to log in with. For `kubernetes`, the default is the pod's "
     "own.",
     kPath, "", kTokenFile, "jwt"},
    {"auth.type", "For `gcp`, this must be `gce` or `iam`. For `aws`, it can only be `iam`."},
    {"auth.header_value", "For `aws`, inlay sends this as the server id that Vault demands."},
    {"auth.region", "For `aws`, the login is signed for this region. Set it only if Vault uses that region's STS."},
    {"auth.profile", "For `aws`, inlay takes its credentials from this profile."},
    {"auth.access_key", "For `aws`, this is the id of an access key, which inlay uses in place of a profile."},
    {"auth.secret_key", "For `aws`, this is the secret half of `access_key`.", kString, "", kToken},
    {"auth.session_token", "For `aws`, this token goes with an `access_key` that is temporary.", kString, "", kToken},
    {"auth.service_account", "For `gcp`, inlay logs in as this service account."},
    {"auth.credentials", "For `gcp` with the type `iam`, this is the JSON of a credentials file.", kString, "", kToken},
    {.key = "auth.jwt_exp",
     .doc = "For `gcp` with the type `iam`, the signed token is valid for this many minutes.",
     .type = kInteger,
     .fallback = "10"},
    {"auth.resource",
     "The method `azure` needs this resource, which must be the one that Vault expects. inlay asks for a token for "
     "it."},
    {"auth.client_id", "For `azure`, this chooses one of several managed identities by its client id."},
    {"auth.object_id", "For `azure`, this chooses one of several managed identities by its object id."},
    {"auth.scope",
     "For `azure` with `authenticate_from_environment`, inlay asks for a token with this scope, in place of "
     "`resource`."},
    {"auth.authenticate_from_environment",
     "For `azure`, true makes inlay try every place where Azure's tools find credentials, and not only the managed "
     "identity.",
     kBool},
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
    .doc = "This block says how inlay reaches a Vault or OpenBao cluster. See docs/sources.md.",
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
