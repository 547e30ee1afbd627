// The parts of an input: an inventory, the ending of its file's name, and a pattern of hosts.

#include "data/ansible/inventory.h"

#include <algorithm>

#include "data/ansible/inventory_formats.h"
#include "fuzz/targets.h"

namespace inlay::fuzz {
namespace {

using data::ansible::AnsibleInventory;

void read_and_ask(FunctionRef<void(AnsibleInventory&)> read, const std::string& pattern) {
  may_refuse([&] {
    AnsibleInventory inventory;
    read(inventory);
    inventory.finish();
    std::ranges::for_each(inventory.warnings(), check_place);
    expect(inventory.hosts_of(AnsibleInventory::kAll).size() == inventory.hosts().size(), "every host is in all");
    for (const size_t host : hosts_matching(inventory, pattern, data::ansible::Mismatch::kRefused))
      expect(!inventory.group_names(inventory.hosts().at(host).groups).empty(), "every host is in a group");
  });
}

}  // namespace

void read_inventory(const std::string& input) {
  const SourcePtr source = make_source("hosts" + part(input, 1), part(input, 0));
  const std::string pattern = part(input, 2);
  read_and_ask([&](AnsibleInventory& inventory) { read_inventory_file(inventory, source); }, pattern);
  read_and_ask([&](AnsibleInventory& inventory) { read_host_list(inventory, source); }, pattern);
  read_and_ask(
      [&](AnsibleInventory& inventory) { read_listing(inventory, vars::read_json(source, vars::Dialect::kAnsible)); },
      pattern);
}

}  // namespace inlay::fuzz
