#include "data/ansible/settings.h"

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/strings.h"
#include "secrets/keys/ansible_settings.h"

namespace inlay::data::ansible {
namespace {

/// The key of a setting in `[defaults]`, and its variable.
struct CfgKey {
  const char* name;
  const char* variable;
  /// Some settings also have a key in `[inventory]`.
  const char* of_inventory = "";
};

class CfgReader {
 public:
  const std::optional<std::string>& path() const { return path_; }

  std::optional<std::string> text(const CfgKey& key) const {
    if (std::optional<std::string> value = environment(key.variable)) return value;
    if (const auto found = inventory_.find(key.of_inventory); found != inventory_.end()) return found->second;
    const auto found = defaults_.find(key.name);
    return found != defaults_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::optional<int64_t> number(const CfgKey& key) const { return number_from<int64_t>(text(key).value_or("")); }

  bool is_on(const CfgKey& key, const char* preset) const {
    return std::ranges::count(split("yes y true t on 1", " "), ascii_lower(text(key).value_or(preset))) > 0;
  }

  std::vector<std::string> list(const CfgKey& key, const char* preset = "", std::string_view separator = ",") const {
    const std::string whole = text(key).value_or(preset);
    std::vector<std::string> items;
    for (const std::string_view item : split(whole, separator)) {
      if (!trim(item).empty()) items.emplace_back(trim(trim(item), "\"'"));
    }
    return items;
  }

  /// A relative path starts at the file, or at the working directory if a variable gives it.
  std::vector<std::string> paths(const CfgKey& key, const char* preset, std::string_view separator) const {
    const std::string folder = path_ && !environment(key.variable) ? folder_of(*path_) : "";
    return vector_of<std::string>(list(key, preset, separator), [&](const std::string& written) {
      return clean_path(path_from(folder, secrets::expand_path(replace_all(written, "{{CWD}}", working_folder()))));
    });
  }

 private:
  std::optional<std::string> path_ = secrets::ansible_config_path();
  std::map<std::string, std::string> defaults_ = secrets::ansible_config_section("defaults");
  std::map<std::string, std::string> inventory_ = secrets::ansible_config_section("inventory");
};

MergeDepth hash_behaviour(const CfgReader& reader) {
  const std::string word = reader.text({"hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR"}).value_or("replace");
  if (word == "replace" || word == "merge") return word == "merge" ? MergeDepth::kDeep : MergeDepth::kTopLevel;
  throw Error({.summary = "hash_behaviour is neither replace nor merge",
               .detail = word,
               .hint = "correct it in ansible.cfg or in ANSIBLE_HASH_BEHAVIOUR"});
}

std::string unfollowed_setting(const CfgReader& reader) {
  constexpr std::pair<CfgKey, const char*> kFixed[] = {
      {{"precedence", "ANSIBLE_PRECEDENCE"},
       "all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play,groups_plugins_inventory,groups_plugins_"
       "play"},
      {{"playbook_vars_root", "ANSIBLE_PLAYBOOK_VARS_ROOT"}, "top"},
      {{"run_vars_plugins", "ANSIBLE_RUN_VARS_PLUGINS"}, "demand"},
      {{"yaml_valid_extensions", "ANSIBLE_YAML_FILENAME_EXT"}, ".yml,.yaml,.json"}};
  for (const auto& [key, usual] : kFixed) {
    if (join(reader.list(key, usual), ",") != usual) return key.name;
  }
  const std::string plugins =
      join(reader.list({"vars_plugins_enabled", "ANSIBLE_VARS_ENABLED"}, "host_group_vars"), ",");
  const std::string own = replace_all(plugins, "ansible.builtin.", "");
  return own == "host_group_vars" || own == "host_group_vars,community.sops.sops" ? "" : "vars_plugins_enabled";
}

jinja::TemplateSettings template_settings(const CfgReader& reader) {
  const std::vector<std::string> extensions = reader.list({"jinja2_extensions", "ANSIBLE_JINJA2_EXTENSIONS"});
  return {.managed = reader.text({"ansible_managed", ""}).value_or("Ansible managed"),
          .has_do = std::ranges::count(extensions, "jinja2.ext.do") > 0,
          .has_loop_controls = std::ranges::count(extensions, "jinja2.ext.loopcontrols") > 0};
}

Value connection_defaults(const CfgReader& reader) {
  std::vector<Entry> defaults = {
      {"ansible_connection", Value::text(reader.text({"transport", "ANSIBLE_TRANSPORT"}).value_or("ssh"))},
      {"ansible_shell_executable", Value::text(reader.text({"executable", "ANSIBLE_EXECUTABLE"}).value_or("/bin/sh"))},
      {"ansible_shell_type", Value::text("sh")},
      {"ansible_timeout", Value::integer(reader.number({"timeout", "ANSIBLE_TIMEOUT"}).value_or(10))}};
  if (const auto user = reader.text({"remote_user", "ANSIBLE_REMOTE_USER"}))
    defaults.push_back({"ansible_user", Value::text(*user)});
  if (const auto port = reader.number({"remote_port", "ANSIBLE_REMOTE_PORT"}))
    defaults.push_back({"ansible_port", Value::integer(*port)});
  if (const auto key = reader.text({"private_key_file", "ANSIBLE_PRIVATE_KEY_FILE"}))
    defaults.push_back({"ansible_private_key_file", Value::text(*key)});
  return Value::map(std::move(defaults));
}

AnsibleCfg read_cfg() {
  const CfgReader reader;
  const std::string names =
      reader.text({"force_valid_group_names", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS"}).value_or("");
  AnsibleCfg cfg;
  cfg.path = reader.path();
  cfg.inventory = reader.paths({"inventory", "ANSIBLE_INVENTORY"}, "", ",");
  cfg.ignored_endings = reader.list({"inventory_ignore_extensions", "ANSIBLE_INVENTORY_IGNORE", "ignore_extensions"},
                                    ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry");
  cfg.ignored_patterns =
      reader.list({"inventory_ignore_patterns", "ANSIBLE_INVENTORY_IGNORE_REGEX", "ignore_patterns"});
  cfg.replaces_signs_in_group_names = names == "always" || names == "silently";
  cfg.roles_path = reader.paths({"roles_path", "ANSIBLE_ROLES_PATH"},
                                "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles", ":");
  cfg.collections_path = reader.paths({"collections_path", "ANSIBLE_COLLECTIONS_PATH"},
                                      "~/.ansible/collections:/usr/share/ansible/collections", ":");
  cfg.has_private_role_variables = reader.is_on({"private_role_vars", "ANSIBLE_PRIVATE_ROLE_VARS"}, "no");
  cfg.merge = hash_behaviour(reader);
  cfg.gathers_facts = reader.text({"gathering", "ANSIBLE_GATHERING"}) != "explicit";
  cfg.injects_facts = reader.is_on({"inject_facts_as_vars", "ANSIBLE_INJECT_FACT_VARS"}, "yes");
  cfg.fact_prefix = reader.text({"fact_caching_prefix", "ANSIBLE_CACHE_PLUGIN_PREFIX"}).value_or("");
  cfg.connection = connection_defaults(reader);
  cfg.forks = reader.number({"forks", "ANSIBLE_FORKS"}).value_or(cfg.forks);
  cfg.vars_plugin_folders = reader.paths({"vars_plugins", "ANSIBLE_VARS_PLUGINS"}, "", ":");
  cfg.unfollowed = unfollowed_setting(reader);
  cfg.templates = template_settings(reader);
  return cfg;
}

}  // namespace

const AnsibleCfg& ansible_cfg() {
  static const AnsibleCfg cfg = read_cfg();
  return cfg;
}

MergeDepth merge_depth(const Stack& stack) { return stack.uses_salt() ? MergeDepth::kTopLevel : ansible_cfg().merge; }

}  // namespace inlay::data::ansible
