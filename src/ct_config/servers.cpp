// Turns the tools' settings for Consul, Vault and Nomad, and Vault Agent's `auto_auth`, into inlay's.
#include <algorithm>

#include "base/strings.h"
#include "ct_config/blocks.h"
#include "sources/vault/vault.h"

namespace inlay::ct_config {
namespace {

constexpr int64_t kUsualAttempts = 12;
/// This many tries stand for "without end". They take about a day.
constexpr int64_t kEndlessAttempts = 10'000;

int64_t attempts_of(const ToolSetting& root, const std::string& server) {
  if (const int64_t of_agent = number_from<int64_t>(root.text("vault.retry.num_retries")).value_or(0); of_agent != 0)
    return std::clamp<int64_t>(of_agent, 0, kEndlessAttempts);
  if (root.flag(server + ".retry.enabled") == false) return 0;
  const int64_t attempts = number_from<int64_t>(root.text(server + ".retry.attempts")).value_or(kUsualAttempts);
  return attempts <= 0 ? kEndlessAttempts : std::min(attempts, kEndlessAttempts);
}

/// The keys that consul-template and envconsul have for all three servers.
void write_connection(const Converter& converter, const std::string& server, BlockText& block) {
  const ToolSetting& root = converter.root;
  block.copy("address", root.find(server + ".address"));
  block.copy("namespace", root.find(server + ".namespace"));
  const ToolSetting* ssl = root.find(server + ".ssl");
  if (ssl == nullptr || ssl->flag("enabled") == false) return;
  block.copy("ca_path", ssl->find("ca_path"));
  block.copy("ca_file", ssl->find("ca_cert"));
  block.copy("ca_pem", ssl->find("ca_cert_bytes"));
  block.copy("cert_file", ssl->find("cert"));
  block.copy("key_file", ssl->find(ssl->text("key").empty() ? "cert" : "key"));
  block.copy("tls_server_name", ssl->find("server_name"));
  if (ssl->flag("verify") == false)
    server == "consul" ? block.set_expression("verify_ssl", "false") : block.set_expression("tls_skip_verify", "true");
}

/// Any key of an `ssl` block turns TLS on for Consul.
bool consul_has_tls(const ToolSetting& root) {
  const ToolSetting* ssl = root.find("consul.ssl");
  const auto is_set = [](const ToolSetting& key) { return !key.words.empty(); };
  return ssl != nullptr && ssl->flag("enabled").value_or(std::ranges::any_of(ssl->inside, is_set));
}

void write_basic_auth(const ToolSetting* user, const std::string& password, BlockText& block) {
  if (user != nullptr && !user->words.empty())
    block.set_credential("auth", user->words.front() + ":" + password, *user);
}

void write_consul(const Converter& converter, BlockText& block) {
  const ToolSetting& root = converter.root;
  write_connection(converter, "consul", block);
  if (consul_has_tls(root)) block.set_expression("ssl", "true");
  const std::string key = root.text("consul.token_file").empty() ? "token" : "token_file";
  block.copy(key, root.find("consul." + key));
  if (root.flag("consul.auth.enabled") != false)
    write_basic_auth(root.find("consul.auth.username"), root.text("consul.auth.password"), block);
}

void write_nomad(const Converter& converter, BlockText& block) {
  write_connection(converter, "nomad", block);
  block.copy("token", converter.root.find("nomad.token"));
  write_basic_auth(converter.root.find("nomad.auth_username"), converter.root.text("nomad.auth_password"), block);
}

void write_vault(const Converter& converter, BlockText& block) {
  const ToolSetting* vault = converter.root.find("vault");
  if (vault == nullptr) return;
  write_connection(converter, "vault", block);
  if (vault->is_on("unwrap_token")) block.set_expression("unwrap_token", "true");
  const bool has_token = !vault->text("token").empty() || (converter.run.is_to_run && environment("VAULT_TOKEN"));
  if (!vault->text("vault_agent_token_file").empty()) {
    BlockText auth(converter.result, "auth", "token_file", "vault");
    auth.set_text("token_file", vault->text("vault_agent_token_file"));
    block.add(auth);
  } else if (has_token || vault->text("k8s_auth_role_name").empty()) {
    block.copy("token", vault->find("token"));
  } else {
    BlockText auth(converter.result, "auth", "kubernetes", "vault");
    auth.set_text("role", vault->text("k8s_auth_role_name"));
    auth.set_text("mount", vault->text("k8s_service_mount_path"));
    auth.set_text("jwt_file", vault->text("k8s_service_account_token_path"));
    auth.copy("jwt", vault->find("k8s_service_account_token"));
    block.add(auth);
  }
}

/// A key of a method's `config` whose name is another in inlay. A name that starts with a dot is a key of the `vault`
/// block, and an empty one says that the key only tunes, or that the agent ignores it too. All other keys have the same
/// name in the `auth` block.
struct MethodKey {
  std::string_view method;
  std::string_view theirs;
  std::string_view ours;
};

constexpr MethodKey kMethodKeys[] = {
    {"token_file", "token_file_path", "token_file"},
    {"approle", "role_id_file_path", "role_id_file"},
    {"approle", "secret_id_file_path", "secret_id_file"},
    {"approle", "secret_id_response_wrapping_path", "secret_id_wrapping_path"},
    {"approle", "remove_secret_id_file_after_reading", "remove_file"},
    {"kubernetes", "token_path", "jwt_file"},
    {"jwt", "path", "jwt_file"},
    {"jwt", "remove_jwt_after_reading", "remove_file"},
    {"jwt", "jwt_read_period", ""},
    {"cert", "name", "role"},
    {"cert", "ca_cert", ".ca_file"},
    {"cert", "client_cert", ".cert_file"},
    {"cert", "client_key", ".key_file"},
    {"cert", "reload", ""},
    {"cert", "reload_period", ""},
    {"aws", "credential_poll_interval", ""},
    {"gcp", "project", ""},
};

/// The keys of the `vault` block that Vault Agent's own block and its method may both give. The later wins.
using VaultKeys = std::map<std::string_view, const ToolSetting*>;

void write_method_key(const Converter& converter, const std::string& method, ToolSetting key, BlockText& auth) {
  const sources::SettingRow* ours = sources::kVaultService.setting("auth." + key.name);
  if (key.name.empty()) return converter.without_effect.push_back(fmt::format("{} ({})", key.path, key.origin()));
  if (ours == nullptr) {
    Diagnostic refusal = not_served(key);
    refusal.detail += fmt::format(", for the method {}", method);
    throw Error(refusal);
  }
  if (ours->credential.is_hidden) key.key.use = KeyUse::kCredential;
  if (key.name != "remove_file") auth.copy(key.name, &key);
}

BlockText auth_block(const Converter& converter, const ToolSetting& method, VaultKeys& vault_keys) {
  const std::string type = ascii_lower(method.text("type"));
  try {
    sources::kVaultService.setting("auth")->check(type);
  } catch (Error& error) {
    error.locate(method.where);
    throw;
  }
  BlockText auth(converter.result, "auth", type, "vault");
  auth.set_text("mount", method.text("mount_path"));
  const ToolSetting no_config;
  const ToolSetting& config = method.find("config") != nullptr ? *method.find("config") : no_config;
  for (const ToolSetting& key : config.inside) {
    ToolSetting renamed = key;
    for (const MethodKey& row : kMethodKeys) {
      if (row.method == type && row.theirs == key.name) renamed.name = row.ours;
    }
    if (!renamed.name.starts_with('.')) {
      write_method_key(converter, type, std::move(renamed), auth);
    } else {
      vault_keys[std::ranges::find(kMethodKeys, renamed.name, &MethodKey::ours)->ours.substr(1)] = &key;
    }
  }
  const bool removes_file = (type == "approle" && config.flag("remove_secret_id_file_after_reading") != false) ||
                            (type == "jwt" && config.flag("remove_jwt_after_reading") != false);
  if (removes_file) auth.set_expression("remove_file", "true");
  return auth;
}

void write_agents_vault(const Converter& converter, BlockText& block) {
  const ToolSetting& root = converter.root;
  const ToolSetting* auto_auth = root.find("auto_auth");
  if (auto_auth == nullptr || auto_auth->all("method").size() != 1) {
    throw Error({.summary = "Vault Agent needs one way to log in",
                 .where = auto_auth != nullptr ? auto_auth->where : Range(),
                 .hint = "give its configuration an auto_auth block with one method"});
  }
  const ToolSetting& method = *auto_auth->find("method");
  const ToolSetting* name_space = root.find("vault.namespace");
  const bool is_given_above = name_space != nullptr && !name_space->given_by.empty();
  VaultKeys keys = {
      {"address", root.find("vault.address")},
      {"namespace", is_given_above || method.text("namespace").empty() ? name_space : method.find("namespace")},
      {"ca_file", root.find("vault.ca_cert")},
      {"cert_file", root.find("vault.client_cert")},
      {"key_file", root.find("vault.client_key")},
      {"tls_server_name", root.find("vault.tls_server_name")},
      {"tls_skip_verify", root.find("vault.tls_skip_verify")}};
  const BlockText auth = auth_block(converter, method, keys);
  if (keys["ca_file"] == nullptr || keys["ca_file"]->words.empty()) keys["ca_path"] = root.find("vault.ca_path");
  for (const auto& [name, setting] : keys) block.copy(name, setting);
  block.add(auth);
}

}  // namespace

void write_servers(const Converter& converter) {
  const auto write = [&](const std::string& server, void (*fill)(const Converter&, BlockText&)) {
    BlockText block(converter.result, server);
    // A watcher never gives up, and a single run tries as often as the tool would.
    if (converter.result.once) block.set_expression("max_retries", std::to_string(attempts_of(converter.root, server)));
    fill(converter, block);
    converter.result.text += block.text();
  };
  if (converter.run.tool == Tool::kVaultAgent) return write("vault", write_agents_vault);
  write("consul", write_consul);
  write("vault", write_vault);
  if (converter.run.tool == Tool::kConsulTemplate) write("nomad", write_nomad);
}

std::map<std::string, std::string> server_variables(const Converter& converter) {
  constexpr ToolVariable kHandedOn[] = {{"CONSUL_HTTP_ADDR", "consul.address"},
                                        {"CONSUL_HTTP_SSL_VERIFY", "consul.ssl.verify"},
                                        {"VAULT_ADDR", "vault.address"},
                                        {"VAULT_CACERT", "vault.ssl.ca_cert"},
                                        {"VAULT_CACERT", "vault.ca_cert"},
                                        {"VAULT_CAPATH", "vault.ssl.ca_path"},
                                        {"VAULT_CAPATH", "vault.ca_path"},
                                        {"VAULT_TLS_SERVER_NAME", "vault.ssl.server_name"},
                                        {"VAULT_TLS_SERVER_NAME", "vault.tls_server_name"}};
  const ToolSetting& root = converter.root;
  std::map<std::string, std::string> variables;
  for (const auto& [name, key] : kHandedOn) {
    const std::string value = root.text(key);
    if (!value.empty() && value.find('@') == std::string::npos) variables[name] = value;
  }
  if (consul_has_tls(root)) variables["CONSUL_HTTP_SSL"] = "true";
  if (root.flag("vault.ssl.verify") == false || root.is_on("vault.tls_skip_verify"))
    variables["VAULT_SKIP_VERIFY"] = "true";
  return variables;
}

std::chrono::nanoseconds retry_time(const Converter& converter) {
  using namespace std::chrono_literals;
  std::chrono::nanoseconds total{};
  std::chrono::nanoseconds pause = 250ms;
  for (int64_t left = attempts_of(converter.root, "vault"); left > 0 && total < 23h; --left) {
    total += pause;
    pause = std::min<std::chrono::nanoseconds>(2 * pause, 1min);
  }
  return total;
}

}  // namespace inlay::ct_config
