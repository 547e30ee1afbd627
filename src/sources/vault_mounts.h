#pragma once
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "value/reference.h"

namespace inlay::sources {

class VaultClient;

/// Unlike `sys/mounts`, this needs no rule in a policy, and spends no use of a token.
inline constexpr std::string_view kMountsPath = "sys/internal/ui/mounts";

/// Where a secrets engine is mounted.
struct Mount {
  /// Ends with a slash.
  std::string path;
  std::string type = "kv";
  bool versioned = false;

  /// The API path of a secret under this mount, whether or not a KV v2 path was written with its `data/`.
  std::string api_path(std::string_view secret) const;
};

/// The mounts of one Vault, as far as they are known.
class Mounts {
 public:
  void add(Mount mount);
  /// Learns those of `references`: mostly in one request for all of a run. Throws if Vault gives no answer.
  void discover(VaultClient& vault, std::span<const Reference> references);

  /// Null when Vault denied that there is one.
  const Mount* find(std::string_view secret) const;

 private:
  std::map<std::string, Mount, std::less<>> by_path_;
  bool listed_ = false;
};

}  // namespace inlay::sources
