// Turns the tools' `exec` blocks, and Vault Agent's `env_template`, into inlay's `exec` block.
#include <algorithm>

#include "base/credential_name.h"
#include "base/strings.h"
#include "ct_config/blocks.h"
#include "hcl/print.h"
#include "layers/masking.h"

namespace inlay::ct_config {
namespace {

std::vector<std::string> both_lists(const ToolSetting& block, std::string_view name, std::string_view older_name) {
  std::vector<std::string> all = block.list(name);
  std::ranges::copy(block.list(older_name), std::back_inserter(all));
  return all;
}

void write_agents_program(const Converter& converter, const ToolSetting& from, BlockText& exec) {
  const std::string restarts = from.text("restart_on_secret_changes");
  if (!restarts.empty() && restarts != "always" && restarts != "never")
    throw Error(not_valid(*from.find("restart_on_secret_changes"), R"("always" or "never")"));
  exec.set_list("command", from.list("command"));
  exec.set_text("on_change", restarts == "never" || converter.result.once ? "none" : "restart");
  exec.set_text("on_expiry", "restart");
  exec.set_text("stop_signal", signal_of(from, "restart_stop_signal"));
  exec.set_text("stdout", from.text("child_process_stdout"));
  exec.set_text("stderr", from.text("child_process_stderr"));
  for (const ToolSetting* variable : converter.root.all("env_template")) {
    if (variable->text("name").empty()) throw Error(not_valid(*variable, "given its variable's name as its label"));
    BlockText block(converter.result, "env_template", variable->text("name"), "exec");
    write_template(converter, *variable, block);
    exec.add(block);
  }
}

void write_environment(const Converter& converter, const EnvRules& rules, BlockText& exec) {
  const bool is_envconsul = converter.run.tool == Tool::kEnvconsul;
  std::map<std::string, std::string> variables = rules.custom;
  if (!is_envconsul) variables.merge(server_variables(converter));
  const std::map<std::string, std::string> entries = entries_for(variables, rules.origin, "env", exec);
  const std::string fetched = is_envconsul && !rules.pristine ? fetched_variables(converter.root, rules) : "";
  if (!fetched.empty()) {
    exec.set_expression("env", entries.empty() ? fetched : fmt::format("merge({}, {})", fetched, map_text(entries)));
  } else if (!entries.empty()) {
    exec.set_expression("env", map_text(entries));
  }
  const bool inherits_none = rules.pristine || converter.root.is_on("pristine");
  if (inherits_none || !rules.allowed.empty())
    exec.set_expression("inherit_env", list_text(inherits_none ? std::vector<std::string>() : rules.allowed));
  std::vector<std::string> dropped = rules.denied;
  for (const auto& [name, key] : variables_of(converter.run.tool)) {
    const ToolSetting* setting = converter.root.find(key);
    if (setting != nullptr && setting->given_by == name && names_credential(name)) dropped.emplace_back(name);
  }
  exec.set_list("drop_env", dropped);
}

void write_consul_tools_program(const Converter& converter, const ToolSetting& from, BlockText& exec) {
  const std::vector<std::string> argv = argv_of(from.list("command"));
  exec.set_list("command", argv);
  if (argv != from.list("command")) exec.set_expression("signal_group", "true");
  const std::string reload = converter.run.tool == Tool::kEnvconsul ? "" : signal_of(from, "reload_signal");
  const std::string_view action = reload.empty() ? "restart" : "signal";
  exec.set_text("on_change", converter.result.once ? "none" : action);
  exec.set_text("on_expiry", action);
  exec.set_text("reload_signal", reload);
  // A kill signal that is set to nothing has the program killed at once.
  const std::string stop = from.find("kill_signal") == nullptr ? "SIGINT" : signal_of(from, "kill_signal");
  exec.set_text("stop_signal", stop.empty() ? "SIGKILL" : stop);
  exec.set_text("stop_timeout", from.text("kill_timeout"));
  exec.set_text("splay", from.text("splay"));
  write_environment(converter, EnvRules(from.find("env")), exec);
}

}  // namespace

EnvRules::EnvRules(const ToolSetting* env) {
  if (env == nullptr) return;
  pristine = env->is_on("pristine");
  allowed = both_lists(*env, "allowlist", "whitelist");
  denied = both_lists(*env, "denylist", "blacklist");
  origin = env->find("custom");
  for (const std::string& entry : env->list("custom")) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos) throw Error(not_valid(*origin, "a list of NAME=VALUE"));
    custom[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
}

std::map<std::string, std::string> entries_for(const std::map<std::string, std::string>& variables,
                                               const ToolSetting* origin, std::string_view key, BlockText& block) {
  std::map<std::string, std::string> entries;
  for (const auto& [name, value] : variables) {
    if (origin != nullptr && (names_credential(name) || layers::may_hold_credentials(value))) {
      block.set_credential(fmt::format("{}.{}", key, name), value, *origin);
    } else {
      entries[name] = hcl::quote(value);
    }
  }
  return entries;
}

std::string map_text(const std::map<std::string, std::string>& entries) {
  std::string text = "{\n";
  for (const auto& [name, expression] : entries) text += fmt::format("  {} = {}\n", hcl::quote(name), expression);
  return text + "}";
}

std::vector<std::string> argv_of(std::vector<std::string> command) {
  if (command.empty() || trim(command.front()).empty()) return {};
  const bool is_for_shell =
      command.size() == 1 && trim(command.front()).find_first_of(kWhitespace) != std::string::npos;
  if (is_for_shell) command.insert(command.begin(), {"/bin/sh", "-c"});
  return command;
}

void write_program(const Converter& converter) {
  const ToolSetting* from = converter.root.find("exec");
  converter.result.has_program = !argv_of(converter.root.list("exec.command")).empty();
  const bool needs_program = converter.run.tool == Tool::kEnvconsul || converter.root.find("env_template") != nullptr;
  if (!converter.result.has_program && needs_program && converter.run.is_to_run) {
    throw Error({.summary = "there is no program to give the variables to",
                 .hint = "set command in the exec block; envconsul also takes it after its flags"});
  }
  if (!converter.result.has_program && !needs_program) return;
  const ToolSetting none;
  BlockText exec(converter.result, "exec");
  const auto write = converter.run.tool == Tool::kVaultAgent ? write_agents_program : write_consul_tools_program;
  write(converter, from != nullptr ? *from : none, exec);
  if (converter.result.once) exec.set_expression("keep_leases", "true");
  converter.result.text += exec.text();
}

}  // namespace inlay::ct_config
