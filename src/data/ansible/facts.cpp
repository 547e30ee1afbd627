#include <algorithm>

#include "base/strings.h"
#include "data/ansible/settings.h"
#include "data/ansible/variable_sources.h"
#include "formats/json.h"
#include "formats/regex.h"
#include "formats/yaml.h"
#include "value/plain.h"

namespace inlay::data::ansible {
namespace {

[[noreturn]] void refuse_facts(const SourcePtr& source) {
  throw Error({.summary = "a file of the fact cache holds no facts that inlay can read",
               .detail = source->name(),
               .hint = "let Ansible write it again, with fact_caching = jsonfile"});
}

/// Ansible wraps a value whose origin it keeps, and notes there whether it was decrypted.
Value without_fact_tags(const Value& value, const SourcePtr& source) {
  const std::string type = text_or_empty(value["__ansible_type"]);
  if (type.empty()) return value.with_parts([&](const Value& part) { return without_fact_tags(part, source); });
  if (!type.starts_with("_AnsibleTagged")) refuse_facts(source);
  const bool was_encrypted = std::ranges::any_of(items_or_none(value["tags"]), [](const Value& tag) {
    const std::string name = text_or_empty(tag["__ansible_type"]);
    return name == "SourceWasEncrypted" || name == "VaultedValue";
  });
  return without_fact_tags(value["value"], source)
      .marked(was_encrypted ? Mark(Secrecy::kSecret, "a fact that Ansible decrypted") : Mark());
}

/// A host reports its own facts, so they may say neither how it is reached nor whom its bundle is for.
bool may_be_injected(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"ansible_become", "ansible_local_", "ansible_paramiko_ssh_",
                                            "ansible_psrp_",  "ansible_ssh_",   "ansible_winrm_",
                                            "_ansible_",      "inlay_"};
  constexpr std::string_view kNames[] = {
      "ansible_connection",       "ansible_facts",           "ansible_host",    "ansible_password",
      "ansible_pipelining",       "ansible_playbook_python", "ansible_port",    "ansible_private_key_file",
      "ansible_shell_executable", "ansible_shell_type",      "ansible_timeout", "ansible_user"};
  if (name == "ansible_local" || !ansible_cfg().injects_facts) return name == "ansible_local";
  if (name.starts_with("ansible_ssh_host_key_")) return true;
  return std::ranges::none_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); }) &&
         std::ranges::count(kNames, name) == 0 && !(name.starts_with("ansible_") && name.ends_with("_interpreter"));
}

}  // namespace

// Since ansible-core 2.19 a name starts with the version of the format.
std::optional<std::string> find_facts(const Folder& folder, const std::string& host) {
  for (const std::string_view version : {"s1_", ""}) {
    const std::string name = fmt::format("{}{}{}", ansible_cfg().fact_prefix, version, host);
    if (folder.has_file(name)) return folder.path_of(name);
  }
  return std::nullopt;
}

bool is_name_of_fact(std::string_view name) {
  // The last alternatives are the usual names of network interfaces.
  static const formats::Regex injected(
      "^(all_ipv[46]_addresses|apparmor|architecture|(bios|board|chassis|product|swap|userspace|virtualization)_?.*|"
      "cmdline|date_time|default_ipv[46]|device_links|devices|distribution.*|dns|domain|effective_(group|user)_id|env|"
      "fips|form_factor|fqdn|hostname|hostnqn|interfaces|is_chroot|iscsi_iqn|kernel(_version)?|loadavg|local|"
      "locally_reachable_ips|lsb|lvm|machine(_id)?|mem(ory|free|total)_mb|mounts|nodename|os_family|pkg_mgr|"
      "proc_cmdline|processor.*|python|python_version|real_(group|user)_id|selinux(_python_present)?|service_mgr|"
      "ssh_host_key_.*|system(d|_capabilities.*|_vendor)?|uptime_seconds|user_(dir|gecos|gid|id|shell|uid)|"
      R"(lo|br_.*|(bond|br|docker|em|en[ops]|eth|tailscale|tap|tun|virbr|vlan|vmbr|wg|wlan|wlp)\d.*|enx[\da-f]{12})$)");
  if (!skip_prefix(name, "ansible_")) return false;
  return name == "facts" || (ansible_cfg().injects_facts && injected.search(name));
}

vars::Data read_facts(const SourcePtr& source) {
  Value facts =
      trim_start(source->text()).starts_with('{') ? formats::parse_json(source) : formats::parse_yaml_value(source);
  if (const Value& payload = facts["__payload__"]; payload.is_text())
    facts = without_fact_tags(formats::parse_json(make_source(source->name(), payload.as_text())), source);
  // `ansible -m setup --tree DIR` saves the module's whole result.
  if (facts["ansible_facts"].is_map()) facts = Value(facts["ansible_facts"]);
  if (!facts.is_map()) refuse_facts(source);

  const Mark mark(Secrecy::kPublic, "the fact cache");
  std::vector<Entry> unprefixed;
  std::vector<Entry> variables(1);
  for (const auto& [name, value] : facts.entries()) {
    std::string_view bare = name;
    if (name != "ansible_local") skip_prefix(bare, "ansible_");
    unprefixed.push_back({std::string(bare), value.marked(mark)});
    if (may_be_injected(name)) variables.push_back({name, unprefixed.back().value});
  }
  variables.front() = {"ansible_facts", Value::map(std::move(unprefixed))};
  return vars::Data::of(Value::map(std::move(variables)), Range::of(source, 0, 0));
}

}  // namespace inlay::data::ansible
