#include "sources/vault_connection.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "net/url.h"

namespace inlay::sources {
namespace {

constexpr auto kServerKeys =
    std::to_array<std::string_view>({"address", "namespace", "token", "ca_file", "cert_file", "key_file",
                                     "tls_skip_verify", "proxy", "timeout", "max_retries"});
constexpr auto kLoginKeys =
    std::to_array<std::string_view>({"mount", "role", "token_file", "role_id", "secret_id", "jwt"});

[[noreturn]] void refuse_connection(std::string detail, std::string suggestion = {}) {
  throw Error({.summary = "the connection of a call is not valid",
               .detail = std::move(detail),
               .suggestion = std::move(suggestion),
               .hint = "docs/sources.md lists its keys"});
}

}  // namespace

void check_connection(const CallConnection& connection) {
  for (const auto& [key, text] : connection) {
    const bool is_of_login = std::ranges::count(kLoginKeys, key) > 0;
    if (!is_of_login && key != "auth" && std::ranges::count(kServerKeys, key) == 0) {
      refuse_connection(fmt::format("it has no key \"{}\"", key), suggest(key, kServerKeys));
    }
    if (is_of_login && !connection.contains("auth")) refuse_connection(key + " needs auth, the way to log in");
    if (key == "address" && trim(text).empty()) refuse_connection("its address is empty");
  }
  if (connection.contains("auth") && connection.contains("token")) refuse_connection("it has both a token and auth");
  if (connection.contains("proxy") && !has_own_credentials(connection)) {
    refuse_connection("it names a proxy and no token: a cluster's token goes through no proxy that a call names");
  }
  with_connection({}, connection);
}

bool has_own_credentials(const CallConnection& connection) {
  return connection.contains("token") || connection.contains("auth");
}

VaultSettings settings_without_cluster() {
  VaultSettings settings;
  for (const EnvironmentSetting& given : vault_environment()) {
    if (given.key.starts_with("ca_") || given.key == "namespace") set(settings, given.key, given.value);
  }
  return settings;
}

VaultSettings with_connection(VaultSettings settings, const CallConnection& connection) {
  const std::string own_namespace = settings.name_space;
  if (has_own_credentials(connection)) {
    settings.token.clear();
    settings.auth.reset();
  }
  if (connection.contains("proxy")) settings.headers.clear();  // They may hold a gateway's credential.
  if (connection.contains("auth")) settings.auth = VaultAuth{.method = auth_method(connection.at("auth"))};
  for (const auto& [key, text] : connection) {
    if (key == "auth" || (key == "address" && net::same_address(text, settings.connection.address))) continue;
    std::ranges::count(kLoginKeys, key) > 0 ? set(*settings.auth, key, text) : set(settings, key, text);
  }
  if (settings.auth && !has_own_credentials(connection) && settings.name_space != own_namespace) {
    settings.auth->name_space = own_namespace;
  }
  return settings;
}

}  // namespace inlay::sources
