#pragma once
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/ansible/ansible.h"
#include "data/ansible/inventory.h"

namespace inlay::data::ansible {

/// Where a play finds its hosts' variables.
struct PlayLayout {
  /// The inventory is null if none is given.
  std::shared_ptr<const AnsibleInventory> inventory;
  std::vector<VariableFolder> beside_inventory;
  std::vector<VariableFolder> beside_playbook;
  /// The folders of Ansible's fact cache. The last that has a host counts.
  std::vector<std::string> facts;
  /// The names that every host has, unless a variable takes their place: `playbook_dir` and its kin.
  vars::Data presumed;
  /// The map of `-var`, or null.
  vars::Data top;
  /// `lacks_facts` says that a play would gather facts, and that no cache gives them.
  bool lacks_facts = false;
};

/// Ansible's levels of precedence for a host's own variables, lowest first.
enum class Precedence {
  kAllInInventory,
  kGroupsInInventory,
  kAllBesideInventory,
  kAllBesidePlaybook,
  kGroupsBesideInventory,
  kGroupsBesidePlaybook,
  kHostInInventory,
  kHostBlock,
  kHostBesideInventory,
  kHostBesidePlaybook,
  kFacts,
};

/// A map of variables, or else what keeps it from being read in this round.
struct MapReading {
  vars::Data map;
  /// This is Pending, Unknown or null.
  Value unresolved;
};

/// A map that is read when it is first needed.
struct LazyMap {
  std::string origin;
  std::function<MapReading()> read;
  std::optional<MapReading> reading;
};

/// One map among a host's variables.
struct VariableSource {
  Precedence level;
  /// Under `hash_behaviour = merge`, neighbours of one batch merge first, then the batches of a level, then the levels.
  size_t batch;
  std::string_view group;
  /// One of these two is set.
  const vars::Data* written;
  LazyMap* lazy;

  MapReading read() const;
};

/// Lists the maps that make up each host's variables, lowest first, for one round and one Reader. Listing reads no
/// file.
class VariableSources {
 public:
  /// `inventory` is the layout's, or else one that holds the host alone. All arguments must outlive this object.
  VariableSources(const PlayLayout& layout, const AnsibleInventory& inventory, render::Runtime& runtime, Reader& reader)
      : layout_(layout), inventory_(inventory), runtime_(runtime), reader_(reader) {}

  /// Gives the maps of a host that these groups list. Hosts with equal groups share the result.
  const std::vector<VariableSource>& of_groups(const std::vector<size_t>& groups);
  /// Gives the maps that lie above those.
  std::vector<VariableSource> of_host(const InventoryHost& host);

 private:
  /// The names are those of groups, or that of one host.
  void add_files(std::vector<VariableSource>& sources, Precedence level, const std::string& kind,
                 std::span<const std::string_view> names);
  const std::vector<LazyMap*>& files_of(const std::string& folder, std::string_view name, Naming naming);
  const Folder& folder_at(const std::string& path);

  const PlayLayout& layout_;
  const AnsibleInventory& inventory_;
  render::Runtime& runtime_;
  Reader& reader_;
  std::deque<LazyMap> maps_;
  std::unordered_map<std::string, Folder> folders_;
  std::unordered_map<std::string, std::vector<LazyMap*>> files_;
  std::map<std::vector<size_t>, std::vector<VariableSource>> by_groups_;
};

/// Merges the maps that `sources` gave, in that order.
vars::Data merge_sources(std::span<const VariableSource> sources, std::span<const vars::Data> maps, MergeDepth depth);

// facts.cpp

/// The path of a host's file in a folder of Ansible's fact cache, if it has one.
std::optional<std::string> find_facts(const Folder& folder, const std::string& host);
/// Says whether gathering facts would set a variable of this name, on a host that has what it describes.
bool is_name_of_fact(std::string_view name);
/// Gives `ansible_facts`, and each fact as the variable that Ansible makes of it.
vars::Data read_facts(const SourcePtr& source);

}  // namespace inlay::data::ansible
