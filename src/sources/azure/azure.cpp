// Azure's rows, the Key Vault keys of SOPS files, and the login to Vault.
#include "sources/azure/azure.h"

#include "base/file.h"
#include "base/strings.h"
#include "secrets/sops/cloud_keys.h"
#include "sources/azure/internal.h"
#include "sources/diagnosis.h"
#include "sources/exchange.h"
#include "sources/refs.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// No row names a variable. The chain reads those for every block, and `exec` leaves them to its program.
constexpr SettingRow kAzureSettings[] = {
    {"tenant_id", "The application belongs to this tenant."},
    {"client_id", "This is the id of the application, or of the managed identity."},
    {.key = "client_secret",
     .doc = "The application logs in with this password.",
     .credential = {.is_hidden = true},
     .group = "proof"},
    {.key = "client_certificate_file",
     .doc = "The application logs in with the certificate and the RSA key in this PEM file.",
     .type = SettingType::kPath,
     .group = "proof"},
    {.key = "federated_token_file",
     .doc = "The application logs in with the token in this file, as in CI or Kubernetes.",
     .type = SettingType::kPath,
     .group = "proof"},
    {"timeout", kUsualMeaning, SettingType::kDuration},
    {"max_retries", kUsualMeaning, SettingType::kInteger},
};

std::string vault_address_of(const Reference& secret) {
  return key_vault_address(std::string_view(secret.path).substr(0, secret.path.rfind('/')));
}

std::vector<resolve::Result> read_from_vault(KeyVault& vault, References secrets) {
  const auto ask = [&](const Reference& secret) {
    return vault.request({"secrets", key_vault_name(last_name(secret.path)), parameter(secret, "version")});
  };
  const auto interpret = [&](const Reference& secret, const net::HttpResponse& response) -> resolve::SourceAnswer {
    const std::string subject = fmt::format("the secret \"{}\"", last_name(secret.path));
    return {Value::text(vault.reply_in(response, "secrets/get", subject)["value"].as_text())};
  };
  ask(secrets.front());  // If the vault or the credentials fail, they do so once for all.
  return exchange(vault.http(), secrets, ask, interpret);
}

std::vector<resolve::Result> read_azure_secrets(ServiceClient& client, References references) {
  const auto checked_address = [](const Reference& secret) {
    key_vault_name(last_name(secret.path));
    if (secret.params.contains("version")) key_vault_name(secret.params.at("version"));
    return vault_address_of(secret);
  };
  return fetch_in_groups(references, checked_address, [&](const std::string& address, References secrets) {
    return read_from_vault(client.as<AzureAccount>().vault(address), secrets);
  });
}

Value azure_secret(const call::Call& call) {
  if (call.text(1).find('/') != std::string::npos)
    refuse_cloud_name(call.text(1), "a secret's name; its version goes in { version = ... }");
  return call.read(
      make_reference(call, kAzureSecretKind, fmt::format("{}/{}", trim_end(call.text(0), "/"), call.text(1))));
}

/// `collection` is `secrets` or `keys`.
std::string assignment_command(const std::string& address, std::string_view role, std::string_view collection,
                               std::string_view name) {
  const std::string host = address.substr(std::string_view("https://").size());
  const std::string vault = host.substr(0, host.find('.'));
  return fmt::format(
      "az role assignment create --assignee \"$ASSIGNEE\" --role \"{}\" "
      "--scope \"$(az keyvault show --name={} --query id --output tsv)/{}/{}\"\n",
      role, key_vault_name(vault), collection, key_vault_name(name));
}

std::string key_assignment_command(const std::string& key) {
  if (!secrets::sops::is_azure_key(key)) refuse_cloud_name(key, "a key of Key Vault");
  const std::vector<std::string_view> parts = split(key, "/");
  return assignment_command(key_vault_address(fmt::format("https://{}", parts[2])), "Key Vault Crypto User", "keys",
                            parts[4]);
}

PolicyText azure_policy(const PolicyRequest& request) {
  const auto of_secret = [](const Reference& secret) {
    return assignment_command(vault_address_of(secret), "Key Vault Secrets User", "secrets", last_name(secret.path));
  };
  return policy_of_commands(request, "# Set ASSIGNEE to the reader's object id, or to its application's id.\n",
                            of_secret, key_assignment_command);
}

bool names_azure(const ClusterBlock& block) {
  return names_cloud(block, {"AZURE_CLIENT_ID", "AZURE_TENANT_ID", "IDENTITY_HEADER"});
}

void check_azure(ClusterChecks& checks, const ServiceSettings& settings) {
  const AzureToken token = azure_token(AzureAccess::of(settings), kKeyVaultResource);
  checks.add(CheckStatus::kOk, token.identity + " gets a token for Key Vault");
}

/// The default block's client, which all the SOPS files of a process share.
struct AzureKeyService {
  explicit AzureKeyService(Services& services) : account(services.settings(services.block(kAzureService))) {}

  AzureAccount account;
};

/// `key` is the key's entry in a SOPS file.
KeyVault& vault_of_key(Services& services, const Value& key) {
  const std::string address = key_vault_address(text_or_empty(key["vault_url"]));
  key_vault_name(text_or_empty(key["name"]));
  return services.shared<AzureKeyService>().account.vault(address);
}

/// `operation` is `encrypt` or `decrypt`, and `input` is in base64url.
std::string call_key(Services& services, const Value& key, const std::string& operation, const std::string& input) {
  KeyVault& vault = vault_of_key(services, key);
  const net::HttpRequest request =
      vault.request({"keys", key["name"].as_text(), text_or_empty(key["version"]), operation},
                    object_of_texts({{"alg", "RSA-OAEP-256"}, {"value", input}}));
  const Value reply = vault.reply_in(vault.http().send(request), "keys/" + operation, "the key");
  std::optional<std::string> bytes;
  expect_reply(vault.http(), [&] {
    bytes = from_base64url(reply["value"].as_text());
    if (!bytes) throw Error({.summary = "not valid base64"});
  });
  return *bytes;
}

/// A file must name the version, or it would no longer open once the key is rotated.
Value with_current_version(Services& services, const Value& key) {
  if (!text_or_empty(key["version"]).empty()) return key;
  KeyVault& vault = vault_of_key(services, key);
  const Value reply =
      vault.reply_in(vault.http().send(vault.request({"keys", key["name"].as_text()})), "keys/get", "the key");
  std::string version;
  expect_reply(vault.http(), [&] { version = key_vault_name(last_name(reply["key"]["kid"].as_text())); });
  return with_entry(key, "version", Value::text(version));
}

constexpr OptionRow kAzureSecretOptions[] = {{"version"}, kClusterOption};
constexpr const Kind* kAzureKinds[] = {&kAzureSecretKind};

}  // namespace

const Service kAzureService = {
    .name = "azure",
    .doc =
        "This block chooses the identity with which inlay reads from Azure. What it leaves out comes from where "
        "Azure's own tools look, such as `AZURE_TENANT_ID`. See docs/clouds.md.",
    .settings = kAzureSettings,
    .kinds = kAzureKinds,
    .connect = connect_with_settings<AzureAccount>,
    .diagnose = {check_azure, "AZURE_CLIENT_ID", "Azure, which neither a block nor a variable names", names_azure},
    .policy = azure_policy,
};

const Kind kAzureSecretKind = {
    .function = {.signature = "azure_secret(vault: string, name: string, options?: object) -> string",
                 .doc =
                     "A secret of Azure Key Vault. `vault` is its name or its `https://` address. Options: `version`, "
                     "`cluster`.",
                 .example = {R"(azure_secret("ops", "db-password"))"},
                 .run = azure_secret,
                 .marking = call::Marking::kSecretAnswer},
    .service = &kAzureService,
    .options = kAzureSecretOptions,
    .fetch = read_azure_secrets,
    .path_form = PathForm::kTwoNames,
};

secrets::SopsKeyKind azure_key_kind(Services& services) {
  const auto wrap = [&services](const Value& key, std::string_view share) {
    return to_base64url(call_key(services, key, "encrypt", to_base64url(share)));
  };
  const auto unwrap = [&services](const Value& key) {
    return call_key(services, key, "decrypt", text_or_empty(key["enc"]));
  };
  const auto complete = [&services](const Value& key) { return with_current_version(services, key); };
  return secrets::sops::cloud_key_kind("azure_kv", {wrap, unwrap, complete});
}

Value azure_login_body(const ServiceSettings& vault) {
  const bool uses_chain = vault.is_true("auth.authenticate_from_environment");
  const AzureAccess access{.client_id = vault.text("auth.client_id"),
                           .object_id = vault.text("auth.object_id"),
                           .is_instance_only = !uses_chain,
                           .limits = limits_of(vault.connection)};
  const Value machine = azure_instance(access.limits);
  const std::string scope = uses_chain ? replace_all(vault.text("auth.scope"), "/.default", "") : "";
  return object_of_texts({{"role", vault.text("auth.role")},
                          {"jwt", azure_token(access, first_given({scope, vault.text("auth.resource")})).secret},
                          {"vm_name", text_or_empty(machine["name"])},
                          {"vmss_name", text_or_empty(machine["vmScaleSetName"])},
                          {"subscription_id", text_or_empty(machine["subscriptionId"])},
                          {"resource_group_name", text_or_empty(machine["resourceGroupName"])}});
}

}  // namespace inlay::sources
