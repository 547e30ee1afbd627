#include "sources/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/numbers.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "formats/duration.h"
#include "formats/go_literals.h"
#include "formats/json.h"
#include "sources/credential.h"

namespace inlay::sources {
namespace {

struct Variable {
  std::string name;
  std::string_view key;
};

bool has_key(const std::vector<EnvironmentSetting>& settings, std::string_view key) {
  return std::ranges::any_of(settings, [&](const EnvironmentSetting& setting) { return setting.key == key; });
}

/// Of two variables for one key, the first wins.
std::vector<EnvironmentSetting> read_variables(const std::vector<Variable>& variables) {
  std::vector<EnvironmentSetting> found;
  for (const auto& [name, key] : variables) {
    const std::optional<std::string> value = environment(name.c_str());
    if (value && !has_key(found, key)) found.push_back({key, *value, name});
  }
  return found;
}

/// The names of Vault's variables after `VAULT_`, and of OpenBao's after `BAO_`, each with its key.
constexpr std::pair<std::string_view, std::string_view> kVaultVariables[] = {
    {"AGENT_ADDR", "address"},
    {"ADDR", "address"},
    {"TOKEN", "token"},
    {"NAMESPACE", "namespace"},
    {"CACERT", "ca_file"},
    {"CACERT_BYTES", "ca_pem"},
    {"CAPATH", "ca_path"},
    {"CLIENT_CERT", "cert_file"},
    {"CLIENT_KEY", "key_file"},
    {"TLS_SERVER_NAME", "tls_server_name"},
    {"SKIP_VERIFY", "tls_skip_verify"},
    {"PROXY_ADDR", "proxy"},
    {"HTTP_PROXY", "proxy"},
    {"CLIENT_TIMEOUT", "timeout"},
    {"MAX_RETRIES", "max_retries"},
    {"DISABLE_REDIRECTS", "disable_redirects"},
    {"HEADERS", "headers"},
};

/// The family that names an address decides, or else the one that has a token. Of two, Vault's does.
bool names_openbao() {
  if (environment("VAULT_ADDR") || environment("VAULT_AGENT_ADDR")) return false;
  if (environment("BAO_ADDR") || environment("BAO_AGENT_ADDR")) return true;
  return !environment("VAULT_TOKEN") && (environment("BAO_TOKEN") || environment("BAO_TOKEN_PATH"));
}

std::vector<Variable> vault_variables() {
  std::vector<Variable> variables;
  for (const auto& [name, key] : kVaultVariables) variables.push_back({fmt::format("VAULT_{}", name), key});
  return variables;
}

/// As for `bao`, a variable of Vault's stands in for one that is not set, but never with a credential.
std::vector<Variable> openbao_variables() {
  std::vector<Variable> variables;
  for (const auto& [name, key] : kVaultVariables) {
    const std::string own = fmt::format("BAO_{}", name);
    const bool falls_back = std::getenv(own.c_str()) == nullptr && key != "token" && key != "headers";
    variables.push_back({falls_back ? fmt::format("VAULT_{}", name) : own, key});
  }
  if (!environment("BAO_CLIENT_CERT")) {
    variables.push_back({"BAO_CLIENT_CERT_BYTES", "cert_pem"});
    variables.push_back({"BAO_CLIENT_KEY_BYTES", "key_pem"});
  }
  return variables;
}

/// What `vault login` or `bao login` left. Empty when there is none that can be read.
std::string saved_token(const std::string& path) {
  // A program's first exception is slow, and most runs have no such file.
  if (::access(path.c_str(), R_OK) != 0) return "";
  try {
    return credential_in(path);
  } catch (const Error&) {
    return "";
  }
}

[[noreturn]] void refuse(std::string_view key, Literal hint) {
  throw Error({.summary = "a setting has a value that does not fit it", .detail = std::string(key), .hint = hint});
}

void assign(std::string& field, std::string_view /*key*/, const std::string& text) { field = text; }

void assign(bool& field, std::string_view key, const std::string& text) {
  const std::optional<bool> truth = formats::parse_go_bool(trim(text));
  if (!truth) refuse(key, "write true or false");
  field = *truth;
}

void assign(int& field, std::string_view key, const std::string& text) {
  field = number_from<int>(text).value_or(-1);
  if (field < 0) refuse(key, "write a whole number from 0 up");
}

void assign(std::chrono::milliseconds& field, std::string_view key, const std::string& text) {
  const auto duration = formats::parse_duration(std::ranges::all_of(text, is_digit) ? text + "s" : text);
  if (!duration || duration->count() <= 0) refuse(key, "write a duration such as 30s or 2m");
  field = std::chrono::ceil<std::chrono::milliseconds>(*duration);
}

void assign(net::Headers& field, std::string_view key, const std::string& text) {
  try {
    const Value headers = formats::parse_json(text);
    for (const Entry& header : headers.entries()) field[header.key] = header.value.as_text();
  } catch (const Error&) {
    refuse(key, "write a JSON object of strings");
  }
}

/// Gives one key's text to the field that has that key.
class Assignment {
 public:
  Assignment(std::string_view key, const std::string& text) : key_(key), text_(text) {}

  template <typename Field>
  void to(std::string_view key, Field& field) {
    if (key != key_) return;
    assign(field, key_, text_);
    done_ = true;
  }

  void to_opposite(std::string_view key, bool& field) {
    bool opposite = !field;
    to(key, opposite);
    field = !opposite;
  }

  void to(net::Connection& connection) {
    to("address", connection.address);
    to("ca_file", connection.tls.ca_file);
    to("ca_path", connection.tls.ca_path);
    to("ca_pem", connection.tls.ca_bytes);
    to("cert_file", connection.tls.cert_file);
    to("key_file", connection.tls.key_file);
    to("cert_pem", connection.tls.cert_bytes);
    to("key_pem", connection.tls.key_bytes);
    to("tls_server_name", connection.tls.server_name);
    to("tls_skip_verify", connection.tls.skip_verify);
    to("proxy", connection.proxy);
    to("timeout", connection.timeout);
    to("max_retries", connection.max_retries);
  }

  void finish() const {
    if (!done_) throw Error({.summary = "no such setting", .detail = std::string(key_)});
  }

 private:
  std::string_view key_;
  const std::string& text_;
  bool done_ = false;
};

}  // namespace

std::vector<EnvironmentSetting> vault_environment() {
  const bool is_openbao = names_openbao();
  std::vector<EnvironmentSetting> settings = read_variables(is_openbao ? openbao_variables() : vault_variables());
  const std::optional<std::string> named = is_openbao ? environment("BAO_TOKEN_PATH") : std::nullopt;
  const std::optional<std::string> home = environment("HOME");
  if (has_key(settings, "token") || (!named && !home)) return settings;
  if (std::string token = saved_token(named ? *named : *home + "/.vault-token"); !token.empty()) {
    settings.push_back({"token", std::move(token), named ? "BAO_TOKEN_PATH" : "~/.vault-token"});
  }
  return settings;
}

std::vector<EnvironmentSetting> consul_environment() {
  return read_variables({
      {"CONSUL_HTTP_ADDR", "address"},
      {"CONSUL_HTTP_TOKEN", "token"},
      {"CONSUL_HTTP_TOKEN_FILE", "token_file"},
      {"CONSUL_HTTP_AUTH", "auth"},
      {"CONSUL_HTTP_SSL", "ssl"},
      {"CONSUL_HTTP_SSL_VERIFY", "verify_ssl"},
      {"CONSUL_NAMESPACE", "namespace"},
      {"CONSUL_PARTITION", "partition"},
      {"CONSUL_CACERT", "ca_file"},
      {"CONSUL_CAPATH", "ca_path"},
      {"CONSUL_CLIENT_CERT", "cert_file"},
      {"CONSUL_CLIENT_KEY", "key_file"},
      {"CONSUL_TLS_SERVER_NAME", "tls_server_name"},
  });
}

std::vector<EnvironmentSetting> nomad_environment() {
  return read_variables({
      {"NOMAD_ADDR", "address"},
      {"NOMAD_TOKEN", "token"},
      {"NOMAD_HTTP_AUTH", "auth"},
      {"NOMAD_NAMESPACE", "namespace"},
      {"NOMAD_REGION", "region"},
      {"NOMAD_CACERT", "ca_file"},
      {"NOMAD_CAPATH", "ca_path"},
      {"NOMAD_CLIENT_CERT", "cert_file"},
      {"NOMAD_CLIENT_KEY", "key_file"},
      {"NOMAD_TLS_SERVER_NAME", "tls_server_name"},
      {"NOMAD_SKIP_VERIFY", "tls_skip_verify"},
  });
}

std::vector<EnvironmentSetting> kubernetes_environment() { return read_variables({{"KUBECONFIG", "kubeconfig"}}); }

void set(VaultSettings& settings, std::string_view key, const std::string& text) {
  Assignment assignment(key, text);
  assignment.to(settings.connection);
  assignment.to("token", settings.token);
  assignment.to("namespace", settings.name_space);
  assignment.to("headers", settings.headers);
  assignment.to_opposite("disable_redirects", settings.connection.follow_redirects);
  assignment.finish();
}

void set(VaultAuth& auth, std::string_view key, const std::string& text) {
  Assignment assignment(key, text);
  assignment.to("mount", auth.mount);
  assignment.to("role", auth.role);
  assignment.to("token_file", auth.token_file);
  assignment.to("role_id", auth.role_id);
  assignment.to("role_id_file", auth.role_id_file);
  assignment.to("secret_id", auth.secret_id);
  assignment.to("secret_id_file", auth.secret_id_file);
  assignment.to("secret_id_wrapped", auth.secret_id_wrapped);
  assignment.to("jwt", auth.jwt);
  assignment.to("jwt_file", auth.jwt_file);
  assignment.finish();
}

void set(ConsulSettings& settings, std::string_view key, const std::string& text) {
  Assignment assignment(key, text);
  assignment.to(settings.connection);
  assignment.to("token", settings.token);
  assignment.to("token_file", settings.token_file);
  assignment.to("partition", settings.partition);
  assignment.to("partial", settings.partial);
  assignment.to("auth", settings.connection.basic_auth);
  assignment.to("ssl", settings.ssl);
  assignment.to_opposite("verify_ssl", settings.connection.tls.skip_verify);
  assignment.to("namespace", settings.name_space);
  assignment.to("datacenter", settings.datacenter);
  assignment.finish();
}

void set(NomadSettings& settings, std::string_view key, const std::string& text) {
  Assignment assignment(key, text);
  assignment.to(settings.connection);
  assignment.to("token", settings.token);
  assignment.to("auth", settings.connection.basic_auth);
  assignment.to("namespace", settings.name_space);
  assignment.to("region", settings.region);
  assignment.finish();
}

void set(KubernetesSettings& settings, std::string_view key, const std::string& text) {
  Assignment assignment(key, text);
  assignment.to("kubeconfig", settings.kubeconfig);
  assignment.to("context", settings.context);
  assignment.to("timeout", settings.timeout);
  assignment.to("max_retries", settings.max_retries);
  assignment.finish();
}

VaultAuth::Method auth_method(std::string_view label) {
  const auto* const found = std::ranges::find(kAuthMethods, label);
  if (found != kAuthMethods.end()) return static_cast<VaultAuth::Method>(found - kAuthMethods.begin());
  throw Error({.summary = "no such way to log in to Vault",
               .detail = fmt::format("\"{}\"", label),
               .suggestion = suggest(label, kAuthMethods),
               .hint = "use token_file, approle, jwt, kubernetes or cert"});
}

std::string consul_address(std::string_view address, bool ssl) {
  constexpr std::string_view kPlain = "http://";
  address = trim(address);
  if (ascii_lower(address).starts_with(kPlain)) address.remove_prefix(kPlain.size());
  if (address.find("://") != std::string_view::npos) return std::string(address);
  return fmt::format("{}://{}", ssl ? "https" : "http", address);
}

net::Connection with_default_address(net::Connection connection, std::string_view address) {
  if (connection.address.empty()) connection.address = address;
  return connection;
}

}  // namespace inlay::sources
