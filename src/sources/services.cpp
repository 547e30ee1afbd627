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
