#pragma once
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/limits.h"
#include "data/data.h"
#include "vars/vars.h"

namespace inlay::data::ansible {

struct InventoryGroup {
  std::string name;
  Range where;
  /// These are the group's own hosts, children and parents, in the order in which they were added.
  std::vector<size_t> hosts;
  std::vector<size_t> children;
  std::vector<size_t> parents;
  /// The maps of variables, lowest first.
  std::vector<vars::Data> variables;
  int64_t priority = 1;
  /// The length of the longest path from `all`.
  size_t depth = 0;
};

struct InventoryHost {
  std::string name;
  /// The place that first names the host. One that only a block or a flag names has none.
  Range where;
  /// The groups that list the host themselves.
  std::vector<size_t> groups;
  std::vector<vars::Data> variables;
  /// The host's `host` block, or null.
  const Host* block = nullptr;
};

/// Hosts and groups, with the variables that the inventory's own files give them. Each goes by a number, in the order
/// in which it was first named. The readers of `inventory_formats.h` fill it, and `finish` then makes it ready for
/// questions.
class AnsibleInventory {
 public:
  static constexpr size_t kAll = 0;
  static constexpr size_t kUngrouped = 1;

  /// `force_valid_group_names` of `ansible.cfg` has an `_` replace each sign that a variable's name could not hold.
  enum class GroupNames { kAsWritten, kMadeValid };

  explicit AnsibleInventory(GroupNames names = GroupNames::kAsWritten);
  AnsibleInventory(const AnsibleInventory&) = delete;
  AnsibleInventory& operator=(const AnsibleInventory&) = delete;

  // Adding a group, a host or a member again changes nothing.

  size_t add_group(std::string_view name, const Range& where);
  void add_child(size_t parent, size_t child, const Range& where);
  /// A `port` other than 0 becomes the `ansible_port` of a new host.
  size_t add_host(std::string_view name, size_t group, const Range& where, int64_t port = 0);
  /// Adds each host that `pattern` stands for, as in `web[01:20]:2222`. `variables` is a map or null.
  void add_hosts(std::string_view pattern, size_t group, const vars::Data& variables, const Range& where);
  /// Adds a host that a block or the flags describe. A block must outlive the inventory.
  size_t add_host(const Host& host);
  void add_group_variables(size_t group, const vars::Data& map);
  void add_host_variables(size_t host, const vars::Data& map);
  void warn(Diagnostic warning) { warnings_.push_back(std::move(warning)); }

  /// Puts each group under `all` and each host in a group. Throws if groups hold each other.
  void finish();

  const std::deque<InventoryGroup>& groups() const { return groups_; }
  const std::deque<InventoryHost>& hosts() const { return hosts_; }
  const std::vector<Diagnostic>& warnings() const { return warnings_; }
  std::string group_name(std::string_view written) const;
  std::optional<size_t> find_group(std::string_view name) const;
  std::optional<size_t> find_host(std::string_view name) const;

  /// Gives `groups` and all that hold them, but for `all`, in the order in which their variables apply.
  std::vector<size_t> with_ancestors(std::span<const size_t> groups) const;
  /// `group_names` gives the names of those, sorted.
  std::vector<std::string> group_names(std::span<const size_t> groups) const;
  /// Gives a group's own hosts, then those of its children, level by level.
  std::vector<size_t> hosts_of(size_t group) const;
  /// The variable `groups`.
  const vars::Data& members() const { return members_; }

 private:
  void join(size_t host, size_t group, const Range& where);
  void count_entry(size_t bytes, const Range& where);
  void measure_depths();
  void settle_ungrouped();
  std::vector<size_t> hosts_of(size_t group, Budget& work) const;
  void list_members();

  GroupNames group_names_;
  std::deque<InventoryGroup> groups_;
  std::deque<InventoryHost> hosts_;
  std::unordered_map<std::string_view, size_t> groups_by_name_;
  std::unordered_map<std::string_view, size_t> hosts_by_name_;
  /// Each entry packs the number of a group with that of a member.
  std::unordered_set<uint64_t> host_links_;
  std::unordered_set<uint64_t> child_links_;
  std::shared_ptr<vars::Document> document_;
  vars::Data members_;
  std::vector<Diagnostic> warnings_;
  Budget entries_{1'000'000, "an inventory is too large", "groups, hosts and members"};
};

/// Throws for a fault in an inventory's file. A decrypted file's `detail` is withheld.
[[noreturn]] void refuse_inventory(const Range& where, std::string detail, Literal hint);

// host_names.cpp

struct HostAndPort {
  std::string_view host;
  /// The port is 0 if there is none.
  int64_t port = 0;
};

/// Splits `web:2222` and `[::1]:2222`. The host may hold ranges. It gives nothing unless that is a valid name or
/// address.
std::optional<HostAndPort> parse_address(std::string_view text);

/// Gives each name that the ranges of `pattern` stand for, after telling `count` the size of each.
std::vector<std::string> expand_ranges(std::string_view pattern, const Range& where,
                                       FunctionRef<void(size_t bytes)> count);

// patterns.cpp

/// What becomes of a part of a pattern that names neither a host nor a group.
enum class Mismatch { kRefused, kIgnored };

/// Gives the hosts that one of Ansible's patterns chooses, such as `web:&prod:!web[0]`.
std::vector<size_t> hosts_matching(const AnsibleInventory& inventory, std::string_view pattern, Mismatch mismatch);

}  // namespace inlay::data::ansible
