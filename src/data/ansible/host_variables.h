#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "data/ansible/inventory_sources.h"
#include "data/ansible/variable_sources.h"
#include "data/stack.h"

namespace inlay::data::ansible {

/// The playbook's folder: the one that a layer names, or else the working directory, or the folder of the configuration
/// if only its blocks name roles and inventories. It gives nothing if no layer is one of Ansible's.
std::optional<std::string> playbook_folder(std::span<const Layer* const> layers, bool has_inventory);

/// Says where the variables are. `reading` is null if there is no inventory, and `top` is the map of `-var` or null.
std::shared_ptr<const PlayLayout> lay_out(std::span<const Layer* const> layers, const InventoryReading* reading,
                                          const Value& top, Reader& reader);

/// Adds the variables of the stack's host: those of the inventory, of its block, of `group_vars` and `host_vars`, and
/// its facts.
void add_host_variables(Stack& stack, const PlayLayout& layout);

/// Fills in `ansible_host`, `ansible_port` and their kin, from `ansible.cfg` and from older spellings such as
/// `ansible_ssh_port`. Call it after all the layers, since any of them may set one.
void presume_connection(Stack& stack);

/// Supplies the names that Ansible gives every template: `groups`, `hostvars`, `playbook_dir` and their kin.
void supply_magic_names(Stack& stack, const std::shared_ptr<const PlayLayout>& layout);

// inventory_view.cpp

/// Gives the names that describe a host itself, such as `inventory_hostname` and `inventory_dir`, as a map.
vars::Datum names_of_host(vars::Document& document, const AnsibleInventory& inventory, const InventoryHost& host);
std::unique_ptr<jinja::InventoryView> view_of(std::shared_ptr<const PlayLayout> layout, render::Runtime& runtime,
                                              Reader& reader);

}  // namespace inlay::data::ansible
