#include "sources/services.h"

namespace inlay::sources {

Services::~Services() {
  for (auto& [cluster, client] : vaults_) client.log_out();
}

VaultClient& Services::vault(const std::string& cluster) {
  if (const auto made = vaults_.find(cluster); made != vaults_.end()) return made->second;
  return vaults_.try_emplace(cluster, settings_.vault(cluster)).first->second;
}

NomadClient& Services::nomad() {
  if (!nomad_) nomad_ = std::make_unique<NomadClient>(settings_.nomad());
  return *nomad_;
}

void Services::keep_logins() {
  for (auto& [cluster, client] : vaults_) client.keep_token();
}

}  // namespace inlay::sources
