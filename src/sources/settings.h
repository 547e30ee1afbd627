#pragma once
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/http.h"

/// How to reach each service. Settings are filled key by key, under the names that they have in `inlay.hcl`.
namespace inlay::sources {

/// An `auth "METHOD"` block. A field named `..._file` is the path of a file that holds the value.
struct VaultAuth {
  enum class Method { kTokenFile, kAppRole, kJwt, kKubernetes, kCert };

  Method method = Method::kTokenFile;
  /// Empty for the method's own name.
  std::string mount;
  std::string role;
  std::string token_file;
  std::string role_id;
  std::string role_id_file;
  std::string secret_id;
  std::string secret_id_file;
  /// The secret id is a response-wrapping token that holds the real one.
  bool secret_id_wrapped = false;
  std::string jwt;
  std::string jwt_file;
  /// The namespace of the login, when a call reads in another than its cluster's.
  std::optional<std::string> name_space;

  bool operator==(const VaultAuth&) const = default;
};

/// The labels of `auth` blocks, in the order of `VaultAuth::Method`.
inline constexpr std::array<std::string_view, 5> kAuthMethods = {"token_file", "approle", "jwt", "kubernetes", "cert"};

struct VaultSettings {
  net::Connection connection = {.follow_redirects = true, .max_in_flight = 100};
  /// `auth` wins over it.
  std::string token;
  std::string name_space;
  /// More for every request, such as a gateway's.
  net::Headers headers;
  std::optional<VaultAuth> auth;

  bool operator==(const VaultSettings&) const = default;
};

struct ConsulSettings {
  /// See `consul_address`.
  net::Connection connection = {.max_in_flight = 32};
  bool ssl = false;
  std::string token;
  /// Wins over `token` unless it is empty, as for the `consul` command.
  std::string token_file;
  std::string name_space;
  std::string partition;
  std::string datacenter;
  /// Whether an answer counts from which Consul left out what the token may not read.
  bool partial = false;
};

struct NomadSettings {
  net::Connection connection;
  std::string token;
  std::string name_space;
  std::string region;
};

struct KubernetesSettings {
  /// Paths joined by `:`. Empty for `~/.kube/config`, or else the pod's own account.
  std::string kubeconfig;
  /// Empty for the current one.
  std::string context;
  /// The file that names `kubeconfig`, if that file may start no program.
  std::string untrusted_file;
  std::chrono::milliseconds timeout = net::Connection().timeout;
  int max_retries = net::Connection().max_retries;
};

struct CommandSettings {
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
};

inline constexpr std::string_view kDefaultVaultAddress = "https://127.0.0.1:8200";
inline constexpr std::string_view kDefaultConsulAddress = "127.0.0.1:8500";
inline constexpr std::string_view kDefaultNomadAddress = "http://127.0.0.1:4646";

net::Connection with_default_address(net::Connection connection, std::string_view address);

/// With its scheme. As for Consul's own client, it has TLS if either `address` or `ssl` asks for it.
std::string consul_address(std::string_view address, bool ssl);

/// A setting that the environment gives, for the cluster named `default`.
struct EnvironmentSetting {
  std::string_view key;
  std::string value;
  /// `VAULT_ADDR`, or `~/.vault-token`.
  std::string origin;
};

/// At most one for each key. Vault's come from `VAULT_*` or from OpenBao's `BAO_*`, the address and token from the
/// same.
std::vector<EnvironmentSetting> vault_environment();
std::vector<EnvironmentSetting> consul_environment();
std::vector<EnvironmentSetting> nomad_environment();
std::vector<EnvironmentSetting> kubernetes_environment();

/// `text` is a string, a bool as Go reads one, a whole number, or a duration (`30s`, or seconds). Throws an Error with
/// no place when it does not fit the key, or there is no such key.
void set(VaultSettings& settings, std::string_view key, const std::string& text);
void set(VaultAuth& auth, std::string_view key, const std::string& text);
void set(ConsulSettings& settings, std::string_view key, const std::string& text);
void set(NomadSettings& settings, std::string_view key, const std::string& text);
void set(KubernetesSettings& settings, std::string_view key, const std::string& text);

/// Throws unless `label` is one of `kAuthMethods`.
VaultAuth::Method auth_method(std::string_view label);

}  // namespace inlay::sources
