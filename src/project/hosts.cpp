#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "data/ansible/ansible.h"
#include "data/ansible/inventory_sources.h"
#include "data/ansible/settings.h"
#include "project/templating.h"

/// The part of `Templating` that finds hosts in an inventory.
namespace inlay::project {
namespace {

using data::ansible::AnsibleInventory;
using data::ansible::InventoryReading;

bool is_inventory_layer(const data::Layer& layer) { return layer.kind == data::Layer::Kind::kInventory; }

[[noreturn]] void refuse_unknown_host(const std::string& name, const AnsibleInventory& inventory) {
  Suggester suggester(name);
  for (const data::ansible::InventoryHost& host : inventory.hosts()) suggester.consider(host.name);
  throw Error({.summary = "the host is neither in the inventory nor in a host block",
               .detail = inventory.find_group(name) ? name + " is a group" : name,
               .suggestion = suggester.best(),
               .hint = "'inlay hosts' lists the hosts; choose one with -host"});
}

std::string with_files_read(const std::string& pattern, Reader& reader) {
  std::vector<std::string> terms;
  for (const std::string_view term : split(pattern, ",")) {
    const Value listed = term.starts_with('@') ? reader.file(std::string(term.substr(1))) : Value();
    terms.push_back(listed.is_text() ? replace_all(without_byte_order_mark(listed.as_text()), "\n", ",") + ","
                                     : std::string(term));
  }
  return join(terms, ",");
}

}  // namespace

bool Templating::may_read_inventory() const {
  return std::ranges::any_of(layers_, is_inventory_layer) ||
         (hosts_.empty() && (options_.host || options_.chooses_hosts));
}

// The inventory of `ansible.cfg` counts only where nothing else describes hosts. It may be another environment's than
// the `group_vars` that a flag names.
std::vector<data::Layer> Templating::inventory_layers(const data::Host& host, Reader& reader) const {
  std::vector<data::Layer> chosen;
  std::ranges::copy_if(layers_, std::back_inserter(chosen), [&](const data::Layer& layer) {
    return is_inventory_layer(layer) && layer.target.matches(host);
  });
  const auto describes_hosts = [&](const data::Layer& layer) {
    return is_inventory_layer(layer) || layer.kind == data::Layer::Kind::kPillar ||
           layer.kind == data::Layer::Kind::kFileRoots || data::ansible::variable_folder_of(layer, reader);
  };
  if (std::ranges::any_of(layers_, describes_hosts)) return chosen;
  for (const std::string& path : data::ansible::ansible_cfg().inventory)
    chosen.push_back({data::Layer::Kind::kInventory, path});
  return chosen;
}

std::optional<InventoryReading> Templating::read_inventory(const std::string& name, Reader& reader) {
  if (!may_read_inventory()) return std::nullopt;
  const std::vector<data::Layer> layers = inventory_layers(host(name), reader);
  if (layers.empty()) return std::nullopt;
  return inventories_->read(layers, {.name = name, .groups = options_.groups}, reader);
}

data::Host Templating::placed(data::Host host, Reader& reader) {
  const std::optional<InventoryReading> reading = read_inventory(host.name, reader);
  if (!reading || !reading->inventory) return host;
  const AnsibleInventory& inventory = *reading->inventory;
  if (host.name.empty()) {
    host.groups = inventory.group_names(vector_of<size_t>(
        host.groups, [&](const std::string& name) { return *inventory.find_group(inventory.group_name(name)); }));
    return host;
  }
  const std::optional<size_t> number = inventory.find_host(host.name);
  if (!number) refuse_unknown_host(host.name, inventory);
  host.groups = inventory.group_names(inventory.hosts()[*number].groups);
  host.is_in_inventory = true;
  return host;
}

data::Host Templating::this_machine(Reader& reader) {
  const auto is_known = [&](const std::string& name) {
    const std::optional<InventoryReading> reading = read_inventory(name, reader);
    return hosts_by_name_.contains(name) || (reading && reading->inventory && reading->inventory->find_host(name));
  };
  const std::string name = machine_name();
  const std::string brief = name.substr(0, name.find('.'));
  return placed(host(!is_known(name) && is_known(brief) ? brief : name), reader);
}

std::optional<std::vector<data::Host>> Templating::hosts_matching(const std::string& pattern, Reader& reader) {
  const std::optional<InventoryReading> reading = read_inventory("", reader);
  if (reading && !reading->inventory) return std::nullopt;
  if (!reading && hosts_.empty()) {
    throw Error({.summary = "there are no hosts",
                 .hint = R"(name an inventory with -inventory, or add host "NAME" { ... } to inlay.hcl)"});
  }
  AnsibleInventory of_blocks;
  if (!reading) {
    for (const data::Host& block : hosts_) of_blocks.add_host(block);
    of_blocks.finish();
  }
  const AnsibleInventory& inventory = reading ? *reading->inventory : of_blocks;
  std::vector<data::Host> chosen;
  for (const size_t number :
       data::ansible::hosts_matching(inventory, with_files_read(pattern, reader), data::ansible::Mismatch::kRefused)) {
    const data::ansible::InventoryHost& listed = inventory.hosts()[number];
    // `-env` chooses among the hosts here, and must not move one to another environment.
    if (options_.env && listed.block != nullptr && !listed.block->env.empty() && listed.block->env != options_.env)
      continue;
    data::Host& each = chosen.emplace_back(host(listed.name));
    // A block may choose other inventories for its own host.
    if (listed.block != nullptr) {
      each = placed(each, reader);
    } else {
      each.groups = inventory.group_names(listed.groups);
      each.is_in_inventory = true;
    }
  }
  return chosen;
}

Value Templating::recipient_of(const data::Host& host, Reader& reader) {
  const render::Variables variables = load(host, reader).variables;
  const std::optional<vars::Data> written = variables.data.find("inlay_recipient");
  return written && variables.unresolved.is_null() ? render::Renderer(runtime_, variables, reader).evaluate(*written)
                                                   : variables.unresolved;
}

}  // namespace inlay::project
