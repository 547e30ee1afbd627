#include "data/ansible/inventory.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/strings.h"
#include "vars/document.h"
#include "vars/scalars.h"

namespace inlay::data::ansible {
namespace {

using vars::Datum;

uint64_t link_of(size_t group, size_t member) { return (uint64_t{group} << 32U) | member; }

int64_t priority_of(const vars::Data& value) {
  const Datum& datum = value.datum();
  if (datum.kind == Datum::Kind::kInteger || datum.kind == Datum::Kind::kBool) return datum.integer;
  if (datum.kind == Datum::Kind::kFloat && std::abs(datum.real) < 1e18) return static_cast<int64_t>(datum.real);
  const std::optional<std::string> digits = vars::parse_python_int(trim(datum.bytes()), 10);
  if (const auto number = number_from<int64_t>(digits.value_or(""))) return *number;
  refuse_inventory(value.where(), "ansible_group_priority is not a whole number", "write it in digits");
}

Budget work_of_listing() {
  return {limits::kCollectionValues, "an inventory's groups hold too many hosts", "members, at every depth"};
}

}  // namespace

void refuse_inventory(const Range& where, std::string detail, Literal hint) {
  throw Error({.summary = "the inventory is malformed",
               .where = where,
               .detail = where.is_secret() ? "" : std::move(detail),
               .hint = hint});
}

AnsibleInventory::AnsibleInventory(GroupNames names)
    : group_names_(names), document_(std::make_shared<vars::Document>()) {
  add_group("all", {});
  add_child(kAll, add_group("ungrouped", {}), {});
}

void AnsibleInventory::count_entry(size_t bytes, const Range& where) {
  entries_.spend(1 + bytes / limits::kBytesPerStep, where);
}

std::string AnsibleInventory::group_name(std::string_view written) const {
  std::string name(written);
  if (group_names_ == GroupNames::kAsWritten || name.empty()) return name;
  std::ranges::replace_if(name, [](char c) { return (c & 0x80) == 0 && !is_alphanumeric_or(c, "_"); }, '_');
  if (is_digit(name.front())) name.front() = '_';
  return name;
}

std::optional<size_t> AnsibleInventory::find_group(std::string_view name) const {
  const auto found = groups_by_name_.find(name);
  return found != groups_by_name_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<size_t> AnsibleInventory::find_host(std::string_view name) const {
  const auto found = hosts_by_name_.find(name);
  return found != hosts_by_name_.end() ? std::optional(found->second) : std::nullopt;
}

size_t AnsibleInventory::add_group(std::string_view name, const Range& where) {
  if (name.empty()) refuse_inventory(where, "a group has no name", "give it one");
  std::string valid = group_name(name);
  if (const std::optional<size_t> known = find_group(valid)) return *known;
  count_entry(name.size(), where);
  groups_.push_back({.name = std::move(valid), .where = where});
  return groups_by_name_[groups_.back().name] = groups_.size() - 1;
}

void AnsibleInventory::add_child(size_t parent, size_t child, const Range& where) {
  if (!child_links_.insert(link_of(parent, child)).second) return;
  count_entry(0, where);
  groups_[parent].children.push_back(child);
  groups_[child].parents.push_back(parent);
}

void AnsibleInventory::join(size_t host, size_t group, const Range& where) {
  if (!host_links_.insert(link_of(group, host)).second) return;
  count_entry(hosts_[host].name.size(), where);
  groups_[group].hosts.push_back(host);
  hosts_[host].groups.push_back(group);
}

size_t AnsibleInventory::add_host(std::string_view name, size_t group, const Range& where, int64_t port) {
  if (name.empty()) refuse_inventory(where, "a host has no name", "give it one");
  std::optional<size_t> host = find_host(name);
  if (!host) {
    hosts_.push_back({.name = std::string(name), .where = where});
    host = hosts_by_name_[hosts_.back().name] = hosts_.size() - 1;
    if (port != 0) {
      const Datum place = document_->at(where);
      const Datum parts[] = {document_->text(place, Datum::Kind::kText, "ansible_port"),
                             document_->number(place, Value::integer(port))};
      hosts_.back().variables.push_back(vars::finish(document_, document_->map(place, parts)));
    }
  }
  join(*host, group, where);
  return *host;
}

void AnsibleInventory::add_hosts(std::string_view pattern, size_t group, const vars::Data& variables,
                                 const Range& where) {
  const bool may_have_port = pattern.find(':') != std::string_view::npos && is_digit(pattern.back());
  const HostAndPort address = (may_have_port ? parse_address(pattern) : std::nullopt).value_or(HostAndPort{pattern});
  for (const std::string& name : expand_ranges(address.host, where, [&](size_t bytes) { count_entry(bytes, where); }))
    add_host_variables(add_host(name, group, where, address.port), variables);
}

size_t AnsibleInventory::add_host(const Host& host) {
  const std::optional<size_t> known = find_host(host.name);
  const size_t number = known ? *known : add_host(host.name, kUngrouped, {});
  for (const std::string& group : host.groups) join(number, add_group(group, host.where), host.where);
  if (host.where) hosts_[number].block = &host;
  return number;
}

void AnsibleInventory::add_group_variables(size_t group, const vars::Data& map) {
  const std::optional<vars::Data> priority = map.find("ansible_group_priority");
  if (!priority) return groups_[group].variables.push_back(map);
  groups_[group].priority = priority_of(*priority);
  std::vector<vars::Member> others = map.members();
  std::erase_if(others, [](const vars::Member& each) { return each.key.text() == "ansible_group_priority"; });
  if (!others.empty()) groups_[group].variables.push_back(vars::Data::map(others, map.where()));
}

void AnsibleInventory::add_host_variables(size_t host, const vars::Data& map) {
  if (!map.is_map() || map.datum().size == 0) return;
  // Ansible gives them to the group, if one has the host's name.
  if (const std::optional<size_t> group = find_group(hosts_[host].name)) return add_group_variables(*group, map);
  hosts_[host].variables.push_back(map);
}

void AnsibleInventory::finish() {
  for (size_t group = kUngrouped; group < groups_.size(); ++group) {
    if (groups_[group].parents.empty()) add_child(kAll, group, groups_[group].where);
  }
  measure_depths();
  settle_ungrouped();
  list_members();
}

// A group is measured once all its parents are, so those that are left over lie in a loop or below one.
void AnsibleInventory::measure_depths() {
  auto waiting = vector_of<size_t>(groups_, [](const InventoryGroup& group) { return group.parents.size(); });
  std::vector<size_t> ready(waiting[kAll] == 0 ? 1 : 0, kAll);
  for (size_t next = 0; next < ready.size(); ++next) {
    const InventoryGroup& group = groups_[ready[next]];
    if (group.depth > limits::kNesting)
      refuse_past_limit("groups are nested too deeply", limits::kNesting, "levels", group.where);
    for (const size_t child : group.children) {
      groups_[child].depth = std::max(groups_[child].depth, group.depth + 1);
      if (--waiting[child] == 0) ready.push_back(child);
    }
  }
  if (ready.size() == groups_.size()) return;
  auto inside =
      static_cast<size_t>(std::ranges::find_if(waiting, [](size_t count) { return count > 0; }) - waiting.begin());
  for (std::unordered_set<size_t> seen; seen.insert(inside).second;)
    inside = *std::ranges::find_if(groups_[inside].parents, [&](size_t parent) { return waiting[parent] > 0; });
  refuse_inventory(groups_[inside].where,
                   fmt::format("the group {} is among its own descendants", groups_[inside].name),
                   "take one group of the loop out of its parent's children");
}

void AnsibleInventory::settle_ungrouped() {
  for (size_t number = 0; number < hosts_.size(); ++number) {
    InventoryHost& host = hosts_[number];
    if (std::ranges::any_of(host.groups, [](size_t group) { return group > kUngrouped; })) {
      std::erase(host.groups, kUngrouped);
      continue;
    }
    // Ansible would put the group in `ungrouped`, and leave the host in none.
    if (host.where && find_group(host.name) && !host_links_.contains(link_of(kUngrouped, number)))
      refuse_inventory(host.where, "a host that is only in all has the name of a group", "rename one of them");
    join(number, kUngrouped, host.where);
  }
  std::erase_if(groups_[kUngrouped].hosts,
                [&](size_t host) { return std::ranges::count(hosts_[host].groups, kUngrouped) == 0; });
}

std::vector<size_t> AnsibleInventory::with_ancestors(std::span<const size_t> groups) const {
  std::unordered_set<size_t> seen = {kAll};
  std::vector<size_t> found;
  const auto add = [&](std::span<const size_t> more) {
    for (const size_t group : more) {
      if (seen.insert(group).second) found.push_back(group);
    }
  };
  add(groups);
  for (size_t next = 0; next < found.size();) add(groups_[found[next++]].parents);
  std::ranges::sort(found, {}, [&](size_t number) {
    const InventoryGroup& group = groups_[number];
    return std::tie(group.depth, group.priority, group.name);
  });
  return found;
}

std::vector<std::string> AnsibleInventory::group_names(std::span<const size_t> groups) const {
  auto names = vector_of<std::string>(with_ancestors(groups), [&](size_t group) { return groups_[group].name; });
  std::ranges::sort(names);
  return names;
}

std::vector<size_t> AnsibleInventory::hosts_of(size_t group) const {
  Budget work = work_of_listing();
  return hosts_of(group, work);
}

std::vector<size_t> AnsibleInventory::hosts_of(size_t group, Budget& work) const {
  if (groups_[group].children.empty()) return groups_[group].hosts;
  std::vector<size_t> hosts;
  std::vector<size_t> groups = {group};
  std::unordered_set<size_t> seen_hosts;
  std::unordered_set<size_t> seen_groups;
  for (size_t next = 0; next < groups.size(); ++next) {
    const InventoryGroup& inner = groups_[groups[next]];
    work.spend(inner.hosts.size() + inner.children.size(), groups_[group].where);
    for (const size_t host : inner.hosts) {
      if (seen_hosts.insert(host).second) hosts.push_back(host);
    }
    for (const size_t child : inner.children) {
      if (seen_groups.insert(child).second) groups.push_back(child);
    }
  }
  return hosts;
}

void AnsibleInventory::list_members() {
  vars::Document& document = *document_;
  const auto names = vector_of<Datum>(
      hosts_, [&](const InventoryHost& host) { return document.text({}, Datum::Kind::kText, host.name); });
  Budget work = work_of_listing();
  std::vector<Datum> parts;
  for (size_t group = 0; group < groups_.size(); ++group) {
    parts.push_back(document.text({}, Datum::Kind::kText, groups_[group].name));
    parts.push_back(
        document.list({}, vector_of<Datum>(hosts_of(group, work), [&](size_t host) { return names[host]; })));
  }
  members_ = vars::finish(document_, document.map({}, parts));
}

}  // namespace inlay::data::ansible
