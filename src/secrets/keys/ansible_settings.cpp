#include "secrets/keys/ansible_settings.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "formats/ini.h"

namespace inlay::secrets {
namespace {

constexpr std::string_view kLocalConfig = "ansible.cfg";

mode_t mode_of(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_mode : 0;
}

std::optional<std::string> find_config() {
  std::vector<std::string> candidates;
  if (const auto named = environment("ANSIBLE_CONFIG")) {
    const std::string path = expand_path(*named);
    candidates.push_back(is_folder(path) ? path_from(path, "ansible.cfg") : path);
  }
  // The file can name a program to run, so, as in Ansible, it is not taken from a folder that anyone may write to.
  if ((mode_of(".") & S_IWOTH) == 0) candidates.emplace_back(kLocalConfig);
  candidates.push_back(expand_path("~/.ansible.cfg"));
  candidates.emplace_back("/etc/ansible/ansible.cfg");
  for (const std::string& path : candidates) {
    if (::access(path.c_str(), R_OK) == 0) return path;
  }
  return std::nullopt;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::map<std::string, std::string> section_of(const std::string& path, std::string_view name) {
  std::map<std::string, std::string> keys;
  std::string section;
  // The file may hold tokens, so errors must not quote it.
  const SourcePtr source = make_source(path, read_file(path), Secrecy::kSecret);
  for (const formats::IniItem& item : formats::parse_ini(source, formats::IniDialect::kAnsible)) {
    if (item.kind == formats::IniItem::Kind::kSection) section = item.name;
    if (section == name && !item.value.empty()) keys[ascii_lower(item.name)] = unquoted(item.value);
  }
  return keys;
}

std::string with_working_folder(const std::string& path) {
  constexpr std::string_view kMark = "{{CWD}}";
  return path.find(kMark) == std::string::npos ? path : replace_all(path, kMark, working_folder());
}

class AnsibleConfig {
 public:
  AnsibleConfig() {
    const std::optional<std::string> path = find_config();
    if (!path) return;
    folder_ = folder_of(*path);
    is_local_ = *path == kLocalConfig;
    defaults_ = section_of(*path, "defaults");
  }

  std::optional<std::string> text(const std::string& key) const {
    if (auto value = variable(key)) return value;
    const auto found = defaults_.find(key);
    return found == defaults_.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<std::string> path(const std::string& key) const {
    const std::optional<std::string> value = text(key);
    if (!value) return std::nullopt;
    return path_from(variable(key) ? "" : folder_, expand_path(with_working_folder(*value)));
  }

  /// Tells whether the value of `key` comes from the `ansible.cfg` of the working directory.
  bool is_local(const std::string& key) const { return is_local_ && !variable(key); }

  bool is_on(const std::string& key) const {
    const std::string value = ascii_lower(text(key).value_or("no"));
    return std::ranges::none_of(split("no n false f off 0", " "), [&](std::string_view off) { return value == off; });
  }

 private:
  static std::optional<std::string> variable(const std::string& key) {
    return environment(("ANSIBLE_" + ascii_upper(key)).c_str());
  }

  std::string folder_;
  bool is_local_ = false;
  std::map<std::string, std::string> defaults_;
};

}  // namespace

AnsibleSettings AnsibleSettings::load(const KeySettings& keys) {
  const AnsibleConfig config;
  AnsibleSettings settings{.default_id = config.text("vault_identity").value_or(kDefaultVaultId),
                           .encrypt_id = config.text("vault_encrypt_identity"),
                           .encrypt_salt = config.text("vault_encrypt_salt"),
                           .ids_must_match = config.is_on("vault_id_match")};
  const auto add = [&](const std::string& key, PasswordSource source) {
    if (!keys.trusts_local_ansible_cfg && config.is_local(key)) source.untrusted_file = kLocalConfig;
    settings.sources.push_back(std::move(source));
  };
  const std::string list = config.text("vault_identity_list").value_or("");
  for (const std::string_view item : split(list, ",")) {
    if (!trim(item).empty()) add("vault_identity_list", PasswordSource::parse(unquoted(trim(item))));
  }
  if (const auto file = config.path("vault_password_file")) add("vault_password_file", {.source = *file});
  if (config.is_on("ask_vault_pass")) settings.sources.push_back({.source = "prompt"});
  return settings;
}

std::optional<std::string> ansible_config_path() { return find_config(); }

std::map<std::string, std::string> ansible_config_section(std::string_view name) {
  const std::optional<std::string> path = find_config();
  return path ? section_of(*path, name) : std::map<std::string, std::string>();
}

std::string expand_path(std::string_view path) {
  std::string expanded;
  if (const auto home = environment("HOME"); home && path.starts_with("~/")) {
    expanded = *home;
    path.remove_prefix(1);
  }
  for (size_t dollar = path.find('$'); dollar != std::string_view::npos; dollar = path.find('$')) {
    const bool braced = path.substr(dollar).starts_with("${");
    const size_t begin = dollar + (braced ? 2 : 1);
    size_t end = begin;
    while (end < path.size() && (is_letter(path[end]) || is_digit(path[end]) || path[end] == '_')) ++end;
    const auto value = environment(std::string(path.substr(begin, end - begin)).c_str());
    if (braced && path.substr(end).starts_with('}')) ++end;
    expanded += value ? std::string(path.substr(0, dollar)) + *value : std::string(path.substr(0, end));
    path.remove_prefix(end);
  }
  return expanded.append(path);
}

}  // namespace inlay::secrets
