#include "ct_config/keys.h"

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace inlay::ct_config {
namespace {

using enum KeyType;
using enum KeyUse;

/// A set of tools, with one bit for each.
enum Tools : unsigned {
  kOfTemplate = 1U << static_cast<unsigned>(Tool::kConsulTemplate),
  kOfEnv = 1U << static_cast<unsigned>(Tool::kEnvconsul),
  kOfAgent = 1U << static_cast<unsigned>(Tool::kVaultAgent),
  kOfConsulTools = kOfTemplate | kOfEnv,
  kOfRenderers = kOfTemplate | kOfAgent,
  kOfAll = kOfConsulTools | kOfAgent,
};

bool includes(Tools tools, Tool tool) { return (tools & (1U << static_cast<unsigned>(tool))) != 0; }

/// Each of `names` is a key in each of `blocks`. Both are joined by spaces.
struct KeyRow {
  Tools tools;
  std::string_view blocks;
  std::string_view names;
  KeyType type = kText;
  KeyUse use = kServed;
  std::string_view stands_for;
};

constexpr std::string_view kSsl = "consul.ssl vault.ssl nomad.ssl";
constexpr std::string_view kRetry = "consul.retry vault.retry nomad.retry";
constexpr std::string_view kTransport = "consul.transport vault.transport nomad.transport";

constexpr KeyRow kKeyRows[] = {
    {kOfAll, "", "pid_file"},
    {kOfAll, "", "log_level", kText, kTunes},
    {kOfConsulTools, "", "reload_signal kill_signal"},
    {kOfConsulTools, "", "max_stale block_query_wait", kDuration, kTunes},
    {kOfConsulTools, "wait", "min max", kDuration},
    {kOfConsulTools, "", "syslog", kBlock, kTunes},
    {kOfConsulTools, "syslog", "enabled", kBool, kTunes},
    {kOfConsulTools, "syslog", "facility name", kText, kTunes},
    {kOfTemplate, "", "log_file", kBlock, kTunes},
    {kOfTemplate, "log_file", "path log_rotate_bytes log_rotate_duration log_rotate_max_files", kText, kTunes},
    {kOfTemplate, "", "template_error_fatal err_on_failed_lookup", kBool},
    {kOfTemplate, "default_delimiters", "left right"},
    {kOfTemplate, "", "deduplicate", kOpen, kRefused},

    {kOfConsulTools, "consul vault nomad", "address namespace"},
    {kOfConsulTools, "consul vault nomad", "token", kText, kCredential},
    {kOfConsulTools, "vault nomad", "enabled", kBool, kTunes},
    {kOfConsulTools, kSsl, "enabled verify", kBool},
    {kOfConsulTools, kSsl, "cert key ca_cert ca_path server_name"},
    {kOfConsulTools, "vault.ssl", "ca_cert_bytes"},
    {kOfConsulTools, "consul.ssl nomad.ssl", "ca_cert_bytes", kText, kRefused},
    {kOfConsulTools, kRetry, "enabled", kBool},
    {kOfConsulTools, kRetry, "attempts", kNumber},
    {kOfConsulTools, kRetry, "backoff max_backoff", kDuration, kTunes},
    {kOfConsulTools, "consul vault nomad", "transport", kBlock, kTunes},
    {kOfConsulTools, kTransport, "disable_keep_alives", kBool, kTunes},
    {kOfConsulTools, kTransport, "dial_keep_alive dial_timeout idle_conn_timeout tls_handshake_timeout", kDuration,
     kTunes},
    {kOfConsulTools, kTransport, "max_idle_conns max_idle_conns_per_host max_conns_per_host", kNumber, kTunes},
    {kOfConsulTools, "consul", "token_file"},
    {kOfConsulTools, "consul.auth", "enabled", kBool},
    {kOfConsulTools, "consul.auth", "username password", kText, kCredential},
    {kOfConsulTools, "nomad", "auth_username auth_password", kText, kCredential},
    {kOfConsulTools, "vault",
     "vault_agent_token_file k8s_auth_role_name k8s_service_account_token_path k8s_service_mount_path"},
    {kOfConsulTools, "vault", "k8s_service_account_token", kText, kCredential},
    {kOfConsulTools, "vault", "unwrap_token", kBool},
    {kOfConsulTools, "vault", "default_lease_duration", kDuration},
    {kOfConsulTools, "vault", "renew_token", kBool, kTunes},
    {kOfConsulTools, "vault", "client_user_agent lease_renewal_threshold grace", kText, kTunes},

    {kOfAll, "exec", "command", kCommand},
    {kOfConsulTools, "exec", "enabled", kBool, kTunes},
    {kOfConsulTools, "exec", "kill_signal"},
    {kOfConsulTools, "exec", "splay kill_timeout", kDuration},
    {kOfTemplate, "exec", "reload_signal"},
    {kOfTemplate, "exec", "timeout", kDuration, kRefused},
    {kOfEnv, "exec", "reload_signal timeout", kText, kTunes},
    {kOfConsulTools, "exec.env", "pristine", kBool},
    {kOfConsulTools, "exec.env", "custom allowlist denylist whitelist blacklist", kList},

    {kOfRenderers, "", "template", kRepeated},
    {kOfRenderers, "template", "destination user group"},
    {kOfRenderers, "template", "uid gid", kNumber},
    {kOfRenderers, "template", "perms", kMode},
    {kOfRenderers, "template", "backup create_dest_dirs", kBool},
    {kOfRenderers, "template template.exec", "command", kCommand},
    {kOfRenderers, "template", "command_timeout", kDuration},
    {kOfRenderers, "template.wait", "min max", kDuration},
    {kOfRenderers, "template.exec", "timeout", kDuration},
    {kOfRenderers, "template.exec", "enabled splay kill_signal kill_timeout reload_signal", kText, kTunes},
    {kOfRenderers, "template.exec.env", "pristine", kBool},
    {kOfRenderers, "template.exec.env", "custom allowlist denylist whitelist blacklist", kList},
    {kOfRenderers, "template", "source contents left_delimiter right_delimiter sandbox_path"},
    {kOfRenderers, "template", "error_on_missing_key error_fatal", kBool},
    {kOfRenderers, "template", "function_denylist function_blacklist", kList},

    {kOfEnv, "", "pristine sanitize upcase", kBool},
    {kOfEnv, "", "prefix secret service", kRepeated},
    {kOfEnv, "prefix secret", "path format"},
    {kOfEnv, "prefix secret", "no_prefix", kBool},
    {kOfEnv, "secret", "key", kRepeated},
    {kOfEnv, "secret.key", "name format"},
    {kOfEnv, "service", "query format_id format_name format_address format_tag format_port"},
    {kOfEnv, "", "path", kText, kTunes},
    {kOfEnv, "", "auth", kBlock, kServed, "consul.auth"},
    {kOfEnv, "", "ssl", kBlock, kServed, "consul.ssl vault.ssl"},
    {kOfEnv, "", "token", kText, kServed, "consul.token"},
    {kOfEnv, "", "splay", kText, kServed, "exec.splay"},
    {kOfEnv, "", "timeout", kText, kServed, "exec.kill_timeout"},
    {kOfConsulTools, "", "retry", kText, kServed, "consul.retry.backoff"},

    {kOfAgent, "", "exit_after_auth", kBool},
    {kOfAgent, "", "log_format"},
    {kOfAgent, "", "log_file log_rotate_bytes log_rotate_duration log_rotate_max_files", kText, kTunes},
    {kOfAgent, "", "disable_idle_connections disable_keep_alives", kList, kTunes},
    {kOfAgent, "", "telemetry", kOpen, kTunes},
    {kOfAgent, "", "cache listener api_proxy", kOpen, kRefused},
    {kOfAgent, "vault", "address namespace ca_cert ca_path client_cert client_key tls_server_name"},
    {kOfAgent, "vault", "tls_skip_verify", kBool},
    {kOfAgent, "vault.retry", "num_retries", kNumber},
    {kOfAgent, "auto_auth", "method sink", kRepeated},
    {kOfAgent, "auto_auth", "sinks", kBlock, kServed, "auto_auth.sink"},
    {kOfAgent, "auto_auth", "enable_reauth_on_new_credentials", kBool, kTunes},
    {kOfAgent, "auto_auth.method", "type mount_path namespace"},
    {kOfAgent, "auto_auth.method", "exit_on_err", kBool},
    {kOfAgent, "auto_auth.method", "min_backoff max_backoff", kText, kTunes},
    {kOfAgent, "auto_auth.method", "config", kOpen},
    {kOfAgent, "auto_auth.method auto_auth.sink", "wrap_ttl", kSeconds, kRefused},
    {kOfAgent, "auto_auth.sink", "type"},
    {kOfAgent, "auto_auth.sink", "dh_type dh_path aad aad_env_var", kText, kRefused},
    {kOfAgent, "auto_auth.sink", "derive_key", kBool, kRefused},
    {kOfAgent, "auto_auth.sink.config", "path"},
    {kOfAgent, "auto_auth.sink.config", "mode", kMode},
    {kOfAgent, "auto_auth.sink.config", "owner group", kNumber},
    {kOfAgent, "template_config", "exit_on_retry_failure", kBool},
    {kOfAgent, "template_config", "static_secret_render_interval", kSeconds},
    {kOfAgent, "template_config", "max_connections_per_host lease_renewal_threshold", kText, kTunes},
    {kOfAgent, "", "templates", kBlock, kServed, "template"},
    {kOfAgent, "", "env_template", kRepeated},
    {kOfAgent, "env_template", "name source contents left_delimiter right_delimiter sandbox_path"},
    {kOfAgent, "env_template", "error_on_missing_key error_fatal", kBool},
    {kOfAgent, "env_template", "function_denylist function_blacklist", kList},
    {kOfAgent, "exec", "restart_on_secret_changes restart_stop_signal child_process_stdout child_process_stderr"},
};

ToolKeys gather_keys(Tool tool) {
  ToolKeys keys;
  for (const KeyRow& row : kKeyRows) {
    if (!includes(row.tools, tool)) continue;
    for (const std::string_view block : split(row.blocks, " ")) {
      if (tool == Tool::kEnvconsul && block.starts_with("nomad")) continue;
      for (const std::string_view name : split(row.names, " ")) {
        const std::string path = fmt::format("{}{}{}", block, block.empty() ? "" : ".", name);
        keys[path] = {row.type, row.use, row.stands_for};
        for (size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1))
          keys.try_emplace(path.substr(0, dot));
      }
    }
  }
  return keys;
}

/// A flag whose name is not that of its key.
struct FlagRow {
  Tools tools;
  std::string_view name;
  std::string_view keys;
  std::string_view value;
};

constexpr FlagRow kFlagRows[] = {
    {kOfTemplate, "template", "template", "SOURCE:DESTINATION[:COMMAND]"},
    {kOfEnv, "prefix", "prefix", "PATH"},
    {kOfEnv, "secret", "secret", "PATH"},
    {kOfEnv, "no-prefix", "prefix.no_prefix secret.no_prefix"},
    {kOfEnv, "service-query", "service", "QUERY"},
    {kOfEnv, "service-format-id", "service.format_id"},
    {kOfEnv, "service-format-name", "service.format_name"},
    {kOfEnv, "service-format-address", "service.format_address"},
    {kOfEnv, "service-format-tag", "service.format_tag"},
    {kOfEnv, "service-format-port", "service.format_port"},
    {kOfConsulTools, "exec", "exec.command"},
    {kOfConsulTools, "wait", "wait", "MIN[:MAX]"},
    {kOfConsulTools, "consul-addr", "consul.address"},
    {kOfConsulTools, "consul-auth", "consul.auth", "USER[:PASSWORD]"},
    {kOfConsulTools, "vault-addr", "vault.address"},
    {kOfConsulTools, "vault-agent-token-file", "vault.vault_agent_token_file"},
    {kOfTemplate, "dedup", "deduplicate"},
    {kOfTemplate, "default-left-delimiter", "default_delimiters.left"},
    {kOfTemplate, "default-right-delimiter", "default_delimiters.right"},
    {kOfTemplate, "log-file", "log_file.path"},
    {kOfTemplate, "log-rotate-bytes", "log_file.log_rotate_bytes"},
    {kOfTemplate, "log-rotate-duration", "log_file.log_rotate_duration"},
    {kOfTemplate, "log-rotate-max-files", "log_file.log_rotate_max_files"},
    {kOfEnv, "consul", "consul.address"},
    {kOfEnv, "auth", "consul.auth", "USER[:PASSWORD]"},
    {kOfEnv, "ssl", "consul.ssl.enabled vault.ssl.enabled"},
    {kOfEnv, "ssl-verify", "consul.ssl.verify vault.ssl.verify"},
    {kOfEnv, "ssl-cert", "consul.ssl.cert vault.ssl.cert"},
    {kOfEnv, "ssl-ca-cert", "consul.ssl.ca_cert vault.ssl.ca_cert"},
    {kOfAgent, "address", "vault.address"},
    {kOfAgent, "namespace", "vault.namespace"},
    {kOfAgent, "ca-cert", "vault.ca_cert"},
    {kOfAgent, "ca-path", "vault.ca_path"},
    {kOfAgent, "client-cert", "vault.client_cert"},
    {kOfAgent, "client-key", "vault.client_key"},
    {kOfAgent, "tls-server-name", "vault.tls_server_name"},
    {kOfAgent, "tls-skip-verify", "vault.tls_skip_verify"},
};

std::string_view value_name(KeyType type) {
  switch (type) {
    case kBool:
    case kOpen: return "";
    case kNumber: return "NUMBER";
    case kDuration: return "DURATION";
    case kCommand: return "COMMAND";
    default: return "TEXT";
  }
}

/// consul-template and envconsul have a flag for most keys outside their repeated blocks, and Vault Agent for those at
/// the top.
bool has_regular_flag(Tool tool, const std::string& path, const ToolKey& key) {
  const std::string top = path.substr(0, path.find('.'));
  if (key.type >= kBlock || keys_of(tool).at(top).type == kRepeated) return false;
  return tool == Tool::kVaultAgent ? top == path : top != "nomad" && top != "wait" && !path.starts_with("consul.auth");
}

ToolFlag::Effect effect_of(KeyUse use) {
  if (use == kRefused) return ToolFlag::Effect::kRefused;
  return use == kTunes ? ToolFlag::Effect::kNone : ToolFlag::Effect::kSetsKey;
}

std::vector<ToolFlag> gather_flags(Tool tool) {
  std::vector<ToolFlag> flags;
  const auto add = [&](std::string name, std::string_view keys, std::string_view value) {
    const auto is_taken = [&](const ToolFlag& flag) { return flag.name == name; };
    if (std::ranges::any_of(flags, is_taken)) return;
    const ToolKey& key = keys_of(tool).at(std::string(split(keys, " ").front()));
    flags.push_back(
        {std::move(name), value.empty() ? value_name(key.type) : value, std::string(keys), effect_of(key.use)});
  };
  for (const FlagRow& row : kFlagRows) {
    if (includes(row.tools, tool)) add(std::string(row.name), row.keys, row.value);
  }
  for (const auto& [path, key] : keys_of(tool)) {
    if (!has_regular_flag(tool, path, key) || std::ranges::count(flags, path, &ToolFlag::keys) > 0) continue;
    add(replace_all(replace_all(replace_all(path, ".enabled", ""), ".", "-"), "_", "-"), path, "");
  }
  return flags;
}

}  // namespace

std::string_view name_of(Tool tool) {
  constexpr std::array kNames = {"consul-template", "envconsul", "vault-agent"};
  return kNames.at(static_cast<size_t>(tool));
}

const ToolKeys& keys_of(Tool tool) {
  static std::map<Tool, ToolKeys> known;
  if (!known.contains(tool)) known[tool] = gather_keys(tool);
  return known.at(tool);
}

const std::vector<ToolFlag>& flags_of(Tool tool) {
  static std::map<Tool, std::vector<ToolFlag>> known;
  if (!known.contains(tool)) known[tool] = gather_flags(tool);
  return known.at(tool);
}

std::vector<ToolVariable> variables_of(Tool tool) {
  if (tool == Tool::kVaultAgent) {
    return {{"VAULT_ADDR", "vault.address"},
            {"VAULT_NAMESPACE", "vault.namespace"},
            {"VAULT_CACERT", "vault.ca_cert"},
            {"VAULT_CAPATH", "vault.ca_path"},
            {"VAULT_CLIENT_CERT", "vault.client_cert"},
            {"VAULT_CLIENT_KEY", "vault.client_key"},
            {"VAULT_TLS_SERVER_NAME", "vault.tls_server_name"},
            {"VAULT_SKIP_VERIFY", "vault.tls_skip_verify"},
            {"VAULT_MAX_RETRIES", "vault.retry.num_retries"},
            {"VAULT_LOG_FORMAT", "log_format"}};
  }
  return {{"CONSUL_TOKEN", "consul.token"},
          {"CONSUL_TOKEN_FILE", "consul.token_file"},
          {"VAULT_UNWRAP_TOKEN", "vault.unwrap_token"},
          {"VAULT_K8S_AUTH_ROLE_NAME", "vault.k8s_auth_role_name"},
          {"VAULT_K8S_SERVICE_ACCOUNT_TOKEN", "vault.k8s_service_account_token"},
          {"VAULT_K8S_SERVICE_ACCOUNT_TOKEN_PATH", "vault.k8s_service_account_token_path"},
          {"VAULT_K8S_SERVICE_MOUNT_PATH", "vault.k8s_service_mount_path"}};
}

}  // namespace inlay::ct_config
