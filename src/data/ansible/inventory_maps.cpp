#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "data/ansible/inventory_formats.h"

/// The inventories that are written as nested maps: YAML, JSON, TOML, and the listing that a script prints.
namespace inlay::data::ansible {
namespace {

using vars::Data;

std::string name_in(const Data& name) {
  const vars::Datum::Kind kind = name.datum().kind;
  if (kind == vars::Datum::Kind::kText || kind == vars::Datum::Kind::kTemplate) return name.text();
  refuse_inventory(name.where(), "the name of a host or a group is not a string", "put it in quotes");
}

/// Says whether Python takes the value for false.
bool is_blank(const Data& value) {
  const vars::Datum& datum = value.datum();
  if (datum.kind == vars::Datum::Kind::kBool || datum.kind == vars::Datum::Kind::kInteger) return datum.integer == 0;
  return datum.kind != vars::Datum::Kind::kFloat && datum.size == 0;
}

Data checked_variables(const Data& variables) {
  if (variables.is_map() || is_blank(variables)) return variables;
  refuse_inventory(variables.where(), "variables are not a map", "write them as lines of name: value");
}

std::vector<Data> names_listed(const Data& list) {
  if (!list.is_list())
    refuse_inventory(list.where(), "hosts or children are not a list", R"(write them like ["a", "b"])");
  return list.items();
}

/// In TOML, `children` is a list of names. In YAML it holds whole groups.
enum class Children { kGroups, kNames };

class GroupReader {
 public:
  GroupReader(AnsibleInventory& inventory, Children children) : inventory_(inventory), children_(children) {}

  void read_groups(const Data& root) {
    if (const std::optional<Data> plugin = root.find("plugin"); plugin && !plugin->is_map() && !is_blank(*plugin)) {
      throw Error({.summary = "this is the configuration of an inventory plugin, and inlay runs none",
                   .where = plugin->where(),
                   .hint = "run ansible-inventory -i FILE --list > inventory.json, and name that file"});
    }
    for (const vars::Member& group : root.members()) read_group(group);
  }

 private:
  void skip(const Data& key) {
    inventory_.warn({.summary = "a key of the inventory is skipped, as Ansible skips it",
                     .where = key.where(),
                     .hint = "the top level holds groups, and a group holds the maps hosts, children and vars",
                     .severity = Severity::kWarning});
  }

  std::optional<size_t> read_group(const vars::Member& written) {
    if (!written.value.is_map() && !written.value.is_null()) {
      skip(written.key);
      return inventory_.find_group(written.key.text());
    }
    const size_t group = inventory_.add_group(name_in(written.key), written.key.where());
    for (const auto& [key, value] : written.value.members()) {
      const std::string section = key.text();
      if (value.is_null()) continue;
      if (section == "vars") {
        inventory_.add_group_variables(group, as_map(value));
      } else if (section == "hosts") {
        for (const auto& [name, variables] : as_map(value).members())
          inventory_.add_hosts(name_in(name), group, checked_variables(variables), name.where());
      } else if (section == "children") {
        read_children(group, value);
      } else {
        skip(key);
      }
    }
    return group;
  }

  void read_children(size_t group, const Data& children) {
    if (children_ == Children::kNames) {
      for (const Data& name : names_listed(children))
        inventory_.add_child(group, inventory_.add_group(name_in(name), name.where()), name.where());
      return;
    }
    for (const vars::Member& written : as_map(children).members()) {
      const std::optional<size_t> child = read_group(written);
      if (!child)
        refuse_inventory(written.key.where(), "a child is not a group", "give it hosts, children or vars, or nothing");
      inventory_.add_child(group, *child, written.key.where());
    }
  }

  /// One name may stand in place of a map.
  static Data as_map(const Data& section) {
    if (section.is_map()) return section;
    if (section.datum().kind == vars::Datum::Kind::kText) return Data::map({{section, Data()}}, section.where());
    refuse_inventory(section.where(), "hosts, children or vars is not a map",
                     "write each name with a colon after it, and no - before it");
  }

  AnsibleInventory& inventory_;
  Children children_;
};

/// The first line that is neither blank nor a comment says whose error the user is helped by.
bool looks_like_yaml(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = trim(take_front(text, text.find('\n')));
    skip_prefix(text, "\n");
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    const bool is_key = line.back() == ':' && line.find_first_of("#=") == std::string_view::npos;
    return is_key || line.starts_with("---") || line.front() == '{';
  }
  return false;
}

/// Gives nothing for a file that is to be read as INI.
std::optional<Data> read_if_yaml(const SourcePtr& source, std::string_view ending) {
  if (!ending.empty() && ending != ".yml" && ending != ".yaml" && ending != ".json") return std::nullopt;
  const bool is_meant = looks_like_yaml(source->text());
  try {
    Data root = vars::read_yaml(source, vars::Dialect::kAnsible);
    if (root.is_map() || (root.is_null() && is_meant)) return root;
    if (!is_meant) return std::nullopt;
    refuse_inventory(root.where(), "the top level is not a map of groups", "write it like all: {hosts: {web1: null}}");
  } catch (const Error& error) {
    if (is_meant || !error.catchable()) throw;
    return std::nullopt;
  }
}

Data hosts_of_listed_group(const Data& group) {
  return group.is_map() ? group.find("hosts").value_or(Data::list({})) : group;
}

}  // namespace

Resolution read_inventory_file(AnsibleInventory& inventory, const SourcePtr& source) {
  const std::string_view name = last_name(render::without_pipe_endings(source->name()));
  const size_t dot = name.rfind('.');
  const std::string_view ending = dot == std::string_view::npos || dot == 0 ? "" : name.substr(dot);
  if (ending == ".toml") {
    GroupReader(inventory, Children::kNames).read_groups(vars::read_toml(source));
  } else if (const std::optional<Data> root = read_if_yaml(source, ending); !root) {
    read_ini_inventory(inventory, source);
  } else if (root->find("_meta")) {
    read_listing(inventory, *root);
    return root->find("_meta")->find("profile") ? Resolution::kByAnsible : Resolution::kAsWritten;
  } else {
    GroupReader(inventory, Children::kGroups).read_groups(*root);
  }
  return Resolution::kAsWritten;
}

void read_host_list(AnsibleInventory& inventory, const SourcePtr& source) {
  const Range where = Range::of(source, 0, source->text().size());
  for (const std::string_view item : split(source->text(), ",")) {
    const std::string_view written = trim(item);
    std::optional<HostAndPort> address = parse_address(written);
    if (!address || address->host.find('[') != std::string_view::npos) address = {written};
    if (!written.empty() && !inventory.find_host(address->host))
      inventory.add_host(address->host, AnsibleInventory::kUngrouped, where, address->port);
  }
}

void read_listing(AnsibleInventory& inventory, const Data& listing) {
  if (!listing.is_map())
    refuse_inventory(listing.where(), "the top level is not a map of groups", "print a JSON object for --list");
  std::unordered_set<size_t> listed;
  for (const auto& [name, content] : listing.members()) {
    if (name.text() == "_meta") continue;
    const size_t group = inventory.add_group(name_in(name), name.where());
    // Ansible takes a map with none of the three keys for a host, alone in a group of the same name.
    if (content.is_map() && !content.find("hosts") && !content.find("children") && !content.find("vars")) {
      listed.insert(inventory.add_host(name.text(), group, name.where()));
      inventory.add_group_variables(group, content);
    }
    for (const Data& host : names_listed(hosts_of_listed_group(content)))
      listed.insert(inventory.add_host(name_in(host), group, host.where()));
    if (const auto variables = content.find("vars"); variables && checked_variables(*variables).is_map())
      inventory.add_group_variables(group, *variables);
    if (const std::optional<Data> children = content.find("children")) {
      for (const Data& child : names_listed(*children))
        inventory.add_child(group, inventory.add_group(name_in(child), child.where()), child.where());
    }
  }
  const std::optional<Data> meta = listing.find("_meta");
  if (!meta) return;
  const Data hostvars = meta->find("hostvars").value_or(Data());
  if (!hostvars.is_map())
    refuse_inventory(meta->where(), "_meta has no map hostvars",
                     "give each host's variables there, or leave _meta out");
  for (const auto& [name, variables] : hostvars.members()) {
    const std::optional<size_t> host = inventory.find_host(name.text());
    if (host && listed.contains(*host)) inventory.add_host_variables(*host, checked_variables(variables));
  }
}

std::vector<std::string> hosts_lacking_variables(const Data& listing) {
  std::vector<std::string> hosts;
  if (listing.find("_meta")) return hosts;
  for (const vars::Member& group : listing.members()) {
    for (const Data& host : hosts_of_listed_group(group.value).items()) hosts.push_back(name_in(host));
  }
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  return hosts;
}

}  // namespace inlay::data::ansible
