#pragma once
#include <map>
#include <memory>
#include <string>

#include "sources/refs.h"
#include "sources/sources.h"

namespace inlay::sources {

/// Works out what a Nomad task may do in Vault, from the policies of the role that it logs in with. Vault cannot be
/// asked that without the task's own token. Each role and policy is read once.
class VaultRoles {
 public:
  explicit VaultRoles(Services& services);
  VaultRoles(const VaultRoles&) = delete;
  VaultRoles& operator=(const VaultRoles&) = delete;
  ~VaultRoles();

  /// `login_mount` is the auth mount that the Nomad clients use. Throws if Vault gives no answer.
  resolve::ReadPermission check(const Workload& task, const Reference& reference, const std::string& login_mount);

 private:
  class Cluster;

  Services& services_;
  std::map<std::string, std::unique_ptr<Cluster>> clusters_;
};

}  // namespace inlay::sources
