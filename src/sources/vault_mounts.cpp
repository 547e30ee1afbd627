#include "sources/vault_mounts.h"

#include <vector>

#include "sources/exchange.h"
#include "sources/vault_client.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

Mount mount_of(std::string path, const Value& description) {
  return {std::move(path), description["type"].as_text(), text_or_empty(description["options"]["version"]) == "2"};
}

/// Vault names a mount from its own namespace, which `secret` may begin with.
std::string with_namespace(const std::string& mount, const std::string& secret) {
  const size_t at = ("/" + secret + "/").find("/" + mount);
  return at == std::string::npos ? mount : secret.substr(0, at) + mount;
}

}  // namespace

std::string Mount::api_path(std::string_view secret) const {
  const std::string_view name = secret.substr(std::min(path.size(), secret.size()));
  return versioned && !name.starts_with("data/") ? fmt::format("{}data/{}", path, name) : std::string(secret);
}

void Mounts::add(Mount mount) {
  const std::string path = mount.path;
  by_path_[path] = std::move(mount);
}

void Mounts::discover(VaultClient& vault, std::span<const Reference> references) {
  if (!listed_) {
    const Value listing = vault.call("GET", kMountsPath);
    expect_reply(vault.http(), [&] {
      for (const Entry& entry : entries_or_none(listing["data"]["secret"])) add(mount_of(entry.key, entry.value));
    });
    listed_ = true;
  }

  std::vector<const std::string*> unlisted;
  std::vector<net::Request> requests;
  for (const Reference& reference : references) {
    if (find(reference.path) != nullptr) continue;
    unlisted.push_back(&reference.path);
    requests.push_back(vault.request("GET", fmt::format("{}/{}", kMountsPath, reference.path)));
  }
  vault.http().send_all(requests, [&](size_t i, const net::Response& response) {
    if (response.status == 403) return;
    const Value mount = vault.reply_in(response, kMountsPath)["data"];
    expect_reply(vault.http(), [&] { add(mount_of(with_namespace(mount["path"].as_text(), *unlisted[i]), mount)); });
  });
}

const Mount* Mounts::find(std::string_view secret) const {
  const std::string folder = std::string(secret) + "/";
  for (size_t slash = folder.find('/'); slash != std::string::npos; slash = folder.find('/', slash + 1)) {
    const auto found = by_path_.find(std::string_view(folder).substr(0, slash + 1));
    if (found != by_path_.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace inlay::sources
