#pragma once
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "sources/nomad_client.h"
#include "sources/settings.h"
#include "sources/vault_client.h"
#include "sources/vault_connection.h"
#include "value/reference.h"

namespace inlay::sources {

/// Each is asked when its service is first used, and throws for a cluster that is not configured.
struct SettingsLookup {
  std::function<VaultSettings(const std::string& cluster)> vault;
  std::function<ConsulSettings(const std::string& cluster)> consul;
  std::function<NomadSettings()> nomad;
  std::function<KubernetesSettings(const std::string& cluster)> kubernetes;
  std::function<CommandSettings()> command;
  /// The Vault cluster that has this address, if any. Of several, one that has the namespace too.
  std::function<std::optional<std::string>(const std::string& address, const std::string& name_space)> vault_at;
};

/// The clients that sources and commands share, each made on first use.
class Services {
 public:
  explicit Services(SettingsLookup settings) : settings_(std::move(settings)) {}
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;
  /// Logs out of each Vault.
  ~Services();

  const SettingsLookup& settings() const { return settings_; }
  /// A change counts for the clients that are not yet made.
  SettingsLookup& settings() { return settings_; }
  VaultClient& vault(const std::string& cluster = kDefaultCluster);
  /// The client of a call that has a connection of its own. Throws if a cluster's token would go to another address.
  VaultClient& vault(const std::string& cluster, const CallConnection& connection);
  NomadClient& nomad();
  /// Those made so far, by cluster. One for a call's own connection has a name that no cluster has.
  std::map<std::string, VaultClient>& vaults() { return vaults_; }
  /// Takes over, with its login, each of `other`'s Vault clients that has the settings which one of ours would have.
  /// References to them stay valid. Gives their clusters.
  std::set<std::string> adopt_vaults(Services& other);

  /// Says that leases must outlive this process, and so must the tokens that took them.
  void keep_logins();

 private:
  SettingsLookup settings_;
  std::map<std::string, VaultClient> vaults_;
  std::unique_ptr<NomadClient> nomad_;
};

}  // namespace inlay::sources
