#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "net/net.h"
#include "sources/azure/azure.h"
#include "sources/cloud.h"

/// What the files of this folder share.
namespace inlay::sources {

extern const Kind kAzureSecretKind;

/// The resource that the tokens for the vaults of Azure's public cloud are for.
inline constexpr const char* kKeyVaultResource = "https://vault.azure.net";

// credentials.cpp

/// What a block says of who is to call Azure. The usual chain gives the rest.
struct AzureAccess {
  std::string tenant_id;
  std::string client_id;
  std::string client_secret;
  std::string certificate_file;
  std::string federated_token_file;
  /// It names a managed identity, as `client_id` may.
  std::string object_id;
  /// Whether only the instance's managed identity counts, and the environment does not.
  bool is_instance_only = false;
  /// Only the timeout and the retries count.
  net::Connection limits;

  static AzureAccess of(const ServiceSettings& settings);
};

struct AzureToken {
  std::string secret;
  /// What messages call its owner.
  std::string identity;
  CredentialEnd ends;
};

AzureToken azure_token(const AzureAccess& access, const std::string& resource);
void doubt_azure_tokens();
/// Gives what the metadata service says of this machine under `compute`.
Value azure_instance(const net::Connection& limits);

// key_vault.cpp

/// Gives the address of a vault that is named by its name or its address. Throws for any other text.
std::string key_vault_address(std::string_view vault);
/// Gives `name` back, and throws unless a secret, a key or a version can have it.
std::string_view key_vault_name(std::string_view name);
/// Gives the resource that a token for the vault at `address` must be for, if the address tells that.
std::optional<std::string> known_resource(const std::string& address);
/// Gives the resource that a vault's `WWW-Authenticate` asks for. Throws unless the vault lies in that resource's
/// domain, since a host could otherwise collect a token that is meant for others.
std::string challenged_resource(const std::string& address, std::string_view challenge);

/// One vault's API, for one identity.
class KeyVault {
 public:
  KeyVault(const std::string& address, AzureAccess access);

  net::Client& http() { return http_; }
  /// Makes a GET, or a POST if there is a `body`. An empty part of `path` is left out, and any other must be a name.
  net::HttpRequest request(std::initializer_list<std::string_view> path, const Value& body = {});
  /// Gives the JSON of a success, and throws for any other response. `permission` is like `secrets/get`.
  Value reply_in(const net::HttpResponse& response, std::string_view permission, const std::string& subject) const;

 private:
  /// Asks the vault which token it wants, with no token and no body.
  std::string ask_for_resource(net::HttpRequest request);

  AzureAccess access_;
  net::Client http_;
  std::optional<std::string> resource_;
  std::string identity_;
};

/// The client of one `azure` block. It keeps a connection to each vault.
class AzureAccount final : public ServiceClient {
 public:
  explicit AzureAccount(const ServiceSettings& settings) : access_(AzureAccess::of(settings)) {}

  KeyVault& vault(const std::string& address) { return vaults_.try_emplace(address, address, access_).first->second; }

 private:
  AzureAccess access_;
  std::map<std::string, KeyVault> vaults_;
};

}  // namespace inlay::sources
