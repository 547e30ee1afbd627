#pragma once
#include <map>
#include <string>

#include "sources/settings.h"

/// The option `connection` of `vault()`, through which Ansible's lookups name a Vault and who they are to it.
namespace inlay::sources {

using CallConnection = std::map<std::string, std::string>;

/// Throws for a key that it does not take, or a value that does not fit its key.
void check_connection(const CallConnection& connection);
/// Whether it needs no token of a cluster's.
bool has_own_credentials(const CallConnection& connection);

/// What a call starts from when no cluster has its address: the environment's CA and namespace, and no credential.
VaultSettings settings_without_cluster();
/// `settings`, as far as `connection` does not replace them.
VaultSettings with_connection(VaultSettings settings, const CallConnection& connection);

}  // namespace inlay::sources
