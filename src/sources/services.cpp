#include "sources/services.h"

namespace inlay::sources {

Services::~Services() {
  for (auto& [cluster, client] : vaults_) client.log_out();
}

VaultClient& Services::vault(const std::string& cluster) {
  if (const auto made = vaults_.find(cluster); made != vaults_.end()) return made->second;
  return vaults_.try_emplace(cluster, settings_.vault(cluster)).first->second;
}

VaultClient& Services::vault(const std::string& cluster, const CallConnection& connection) {
  std::optional<std::string> base = cluster;
  if (const auto address = connection.find("address"); address != connection.end()) {
    base = settings_.vault_at(address->second, connection.contains("namespace") ? connection.at("namespace") : "");
    if (!base && !has_own_credentials(connection)) {
      throw Error(
          {.summary = "no token is configured for the Vault that this call names",
           .detail = fmt::format("no cluster has the address {}, so nothing was sent",
                                 address->second.substr(address->second.rfind('@') + 1)),
           .hint = "set VAULT_ADDR to it, add a vault block for it to inlay.hcl, or give the call its own token",
           .cause = Cause::kUnavailable});
    }
  }
  const VaultSettings configured = base ? settings_.vault(*base) : settings_without_cluster();
  VaultSettings settings = with_connection(configured, connection);
  if (base && settings == configured) return vault(*base);
  for (auto& [name, client] : vaults_) {
    if (client.has_settings(settings)) return client;
  }
  const std::string name = fmt::format("{}call {}", '\0', vaults_.size());
  return vaults_.try_emplace(name, std::move(settings)).first->second;
}

NomadClient& Services::nomad() {
  if (!nomad_) nomad_ = std::make_unique<NomadClient>(settings_.nomad());
  return *nomad_;
}

std::set<std::string> Services::adopt_vaults(Services& other) {
  std::set<std::string> adopted;
  for (const auto& [cluster, client] : other.vaults_) {
    try {
      if (client.has_settings(settings_.vault(cluster))) adopted.insert(cluster);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): we have no such cluster
    }
  }
  std::erase_if(adopted, [&](const std::string& cluster) { return vaults_.contains(cluster); });
  for (const std::string& cluster : adopted) vaults_.insert(other.vaults_.extract(cluster));
  return adopted;
}

void Services::keep_logins() {
  for (auto& [cluster, client] : vaults_) client.keep_token();
}

}  // namespace inlay::sources
