// Chooses the Vault client of a cluster, or of a call that has a connection of its own.
#include <algorithm>
#include <array>

#include "base/strings.h"
#include "base/suggest.h"
#include "sources/vault/internal.h"

namespace inlay::sources {
namespace {

constexpr auto kServerKeys =
    std::to_array<std::string_view>({"address", "namespace", "token", "ca_file", "cert_file", "key_file",
                                     "tls_skip_verify", "proxy", "timeout", "max_retries"});
constexpr auto kLoginKeys =
    std::to_array<std::string_view>({"mount", "role", "token_file", "role_id", "secret_id", "jwt"});

[[noreturn]] void refuse_connection(std::string detail, std::string suggestion = {}) {
  throw Error({.summary = "the connection of a call is not valid",
               .detail = std::move(detail),
               .suggestion = std::move(suggestion),
               .hint = "docs/sources.md lists its keys"});
}

/// What a call starts from when no cluster has its address: the environment's CA and namespace, and no credential.
ServiceSettings settings_without_cluster() {
  ServiceSettings settings(kVaultService);
  for (const EnvironmentSetting& given : kVaultService.environment(kVaultService)) {
    if (given.key.starts_with("ca_") || given.key == "namespace") settings.set(given.key, given.value);
  }
  return settings;
}

/// Gives `settings`, as far as `connection` does not replace them.
ServiceSettings with_connection(ServiceSettings settings, const CallConnection& connection) {
  const std::string own_namespace = settings.text("namespace");
  if (has_own_credentials(connection)) {
    std::erase_if(settings.values,
                  [](const auto& value) { return value.first == "token" || value.first.starts_with("auth"); });
  }
  if (connection.contains("proxy")) settings.values.erase("headers");  // They may hold a gateway's credential.
  for (const auto& [key, text] : connection) {
    if (key == "address" && net::same_address(text, settings.connection.address)) continue;
    settings.set(std::ranges::count(kLoginKeys, key) > 0 ? "auth." + key : key, text);
  }
  // The cluster's login stays in the cluster's namespace, though the call reads in another.
  if (settings.values.contains("auth") && !has_own_credentials(connection) &&
      settings.text("namespace") != own_namespace) {
    settings.values["auth.namespace"] = own_namespace;
  }
  return settings;
}

}  // namespace

void check_connection(const CallConnection& connection) {
  for (const auto& [key, text] : connection) {
    const bool is_of_login = std::ranges::count(kLoginKeys, key) > 0;
    if (!is_of_login && key != "auth" && std::ranges::count(kServerKeys, key) == 0) {
      refuse_connection(fmt::format("it has no key \"{}\"", key), suggest(key, kServerKeys));
    }
    if (is_of_login && !connection.contains("auth")) refuse_connection(key + " needs auth, the way to log in");
    if (key == "address" && trim(text).empty()) refuse_connection("its address is empty");
  }
  if (connection.contains("auth") && connection.contains("token")) refuse_connection("it has both a token and auth");
  if (connection.contains("proxy") && !has_own_credentials(connection)) {
    refuse_connection("it names a proxy and no token: a cluster's token goes through no proxy that a call names");
  }
  with_connection(ServiceSettings(kVaultService), connection);
}

bool has_own_credentials(const CallConnection& connection) {
  return connection.contains("token") || connection.contains("auth");
}

VaultClients::~VaultClients() {
  for (auto& [cluster, client] : clients_) {
    if (client.use_count() == 1) client->log_out();
  }
}

ServiceSettings VaultClients::settings_of(const std::string& cluster) {
  const ClusterBlock& block = services_.block(kVaultService, cluster);
  ServiceSettings settings = with_helper_token(services_, block, services_.settings(block));
  if (settings.values.contains("auth") && settings.text("auth") != "token_file")
    services_.refuse_in_doctor("logging in to Vault");
  return settings;
}

VaultClient& VaultClients::get(const std::string& cluster) {
  if (const auto made = clients_.find(cluster); made != clients_.end()) return *made->second;
  return *clients_.try_emplace(cluster, std::make_shared<VaultClient>(settings_of(cluster))).first->second;
}

std::optional<std::string> VaultClients::cluster_at(const CallConnection& connection) {
  const std::string name_space = connection.contains("namespace") ? connection.at("namespace") : "";
  std::optional<std::string> first;
  for (const auto& block : services_.blocks(kVaultService)) {
    if (!net::same_address(block->resolve("address"), connection.at("address"))) continue;
    if (name_space.empty() || trim(block->resolve("namespace"), "/") == trim(name_space, "/")) return block->name();
    if (!first) first = block->name();
  }
  return first;
}

VaultClient& VaultClients::get(const std::string& cluster, const CallConnection& connection) {
  const std::optional<std::string> base = connection.contains("address") ? cluster_at(connection) : cluster;
  if (!base && !has_own_credentials(connection)) {
    const std::string& address = connection.at("address");
    throw Error({.summary = "no token is configured for the Vault that this call names",
                 .detail = fmt::format("no cluster has the address {}, so nothing was sent",
                                       address.substr(address.rfind('@') + 1)),
                 .hint = "set VAULT_ADDR to it, add a vault block for it to inlay.hcl, or give the call its own token",
                 .cause = Cause::kUnavailable});
  }
  const ServiceSettings configured = base ? settings_of(*base) : settings_without_cluster();
  ServiceSettings settings = with_connection(configured, connection);
  if (base && settings == configured) return get(*base);
  for (auto& [name, client] : clients_) {
    if (client->has_settings(settings)) return *client;
  }
  const std::string name = fmt::format("{}call {}", '\0', clients_.size());
  return *clients_.try_emplace(name, std::make_shared<VaultClient>(std::move(settings))).first->second;
}

std::set<std::string> VaultClients::adopt(const VaultClients& other) {
  std::set<std::string> adopted;
  for (const auto& [cluster, client] : other.clients_) {
    try {
      // Resolving the settings of one cluster may have made the client of another.
      if (client->has_settings(settings_of(cluster)) && clients_.try_emplace(cluster, client).second)
        adopted.insert(cluster);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): we have no such cluster
    }
  }
  return adopted;
}

void VaultClients::keep_logins() {
  for (auto& [cluster, client] : clients_) {
    if (client.use_count() == 1) client->keep_token();
  }
}

VaultCluster::VaultCluster(Services& services, std::string name)
    : clients_(services.shared<VaultClients>()), name_(std::move(name)) {
  servers_.emplace(CallConnection(), Server{clients_.get(name_)});
}

VaultCluster::Server& VaultCluster::server(const CallConnection& connection) {
  if (!servers_.contains(connection)) servers_.emplace(connection, Server{clients_.get(name_, connection)});
  return servers_.at(connection);
}

}  // namespace inlay::sources
