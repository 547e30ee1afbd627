#pragma once
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sources/refs.h"
#include "sources/vault/vault.h"

/// What the files of this folder share.
namespace inlay::sources {

extern const Kind kVaultKind;
extern const Kind kVaultIssueKind;
extern const Kind kVaultListKind;
extern const Kind kVaultTokenKind;

/// The labels of `auth` blocks.
inline constexpr std::string_view kAuthMethods[] = {"token_file", "approle", "jwt", "kubernetes",
                                                    "cert",       "aws",     "gcp", "azure"};

/// Throws for a key that the option `connection` does not take, or a value that does not fit its key.
void check_connection(const CallConnection& connection);
/// Whether a call needs no token of a cluster's.
bool has_own_credentials(const CallConnection& connection);
/// Parses the setting `headers`.
net::Headers parse_headers(const std::string& json);

/// Gives the `token_helper` of the configuration of the `vault` or `bao` program, if that has one.
std::optional<EnvironmentSetting> configured_token_helper(bool is_openbao);
/// Gives `settings` with the token that their `token_helper` has, unless they have another way to one.
ServiceSettings with_helper_token(Services& services, const ClusterBlock& block, ServiceSettings settings);

/// Gives Vault's own account of a failure as one short line without `token`, or an empty text if the reply has none.
std::string errors_of(const net::HttpResponse& response, const std::string& token = "");
/// Hides `sent` in a message, since a server may repeat what it was sent.
std::string without_credential(std::string message, const std::string& sent);
/// Reads a length in seconds, where 0 is for ever.
LeaseTerm term_of(const Value& seconds, const Value& renewable);
/// Reads a token's `num_uses`, where 0 is no limit and -1 says that the last use was just spent.
std::optional<int64_t> uses_of(const Value& num_uses);
/// Whether a caching Vault Proxy or Vault Agent repeats what it gave to an earlier request.
inline bool is_from_cache(const net::HttpResponse& response) { return response.header("x-cache") == "HIT"; }

/// Tells when the data of a reply stops being good, by its lease or by what it says of itself. The token's own end is
/// not counted. It is not for KV, whose fields are the user's and whose `lease_duration` is only a hint to read again.
std::optional<resolve::Lease> lease_of(const Value& reply);

/// Unlike `sys/mounts`, this path needs no rule in a policy, and spends no use of a token.
inline constexpr std::string_view kMountsPath = "sys/internal/ui/mounts";

/// Where a secrets engine is mounted.
struct Mount {
  /// The path ends with a slash.
  std::string path;
  std::string type = "kv";
  bool versioned = false;

  /// The API path of a secret under this mount, whether or not a KV v2 path was written with its `data/`.
  /// consul-template's spelling also leaves `metadata/` and `subkeys/` as they are.
  std::string api_path(std::string_view secret, PathSpelling spelling = PathSpelling::kInlay) const;
  /// The API path at which the names under a folder are listed.
  std::string list_path(std::string_view folder) const;
  bool is_kv() const { return type == "kv" || type == "generic" || type.ends_with("cubbyhole"); }
};

/// The mounts of one Vault, as far as they are known.
class Mounts {
 public:
  void add(Mount mount);
  /// Learns the mounts of `references`, mostly in one request for all of a run. Throws if Vault gives no answer.
  void discover(VaultClient& vault, References references);

  /// Gives the mount that holds `secret`, or null if Vault showed none.
  const Mount* find(std::string_view secret) const;

 private:
  std::map<std::string, Mount, std::less<>> by_path_;
  bool listed_ = false;
};

/// The client of both kinds for one cluster. A call's own connection leads to another Vault client.
class VaultCluster final : public ServiceClient {
 public:
  struct Server {
    VaultClient& vault;
    Mounts mounts;
  };

  VaultCluster(Services& services, std::string name);
  Server& server(const CallConnection& connection = {});

 private:
  VaultClients& clients_;
  std::string name_;
  std::map<CallConnection, Server> servers_;
};

/// What a policy must grant on an API path.
struct Capability {
  std::string path;
  std::string_view name;
};

/// An issue with parameters is a write.
Capability capability_to_issue(const Reference& reference);
/// Asks, in one request, whether the token has each capability.
std::vector<resolve::ReadPermission> check_capabilities(VaultClient& vault, std::span<const Capability> needed);
PolicyText vault_policy(const PolicyRequest& request);

/// Both kinds use the template function `secret`, and have the same raw view.
TemplateActions read_vault_in_cluster(const std::string& variable, const Placeholder& hole);
resolve::SourceAnswer mock_vault_reply(const Reference& reference, const std::string& key, const Value& fields);

}  // namespace inlay::sources
