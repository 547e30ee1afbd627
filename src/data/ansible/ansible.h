#pragma once
#include <optional>
#include <span>
#include <string>

#include "data/data.h"
#include "data/stack.h"

/// This folder reads files of variables, alone and as Ansible arranges them in roles and inventories. Each function
/// adds to a `Stack`.
namespace inlay::data::ansible {

/// The map in a YAML, JSON or dotenv file. It gives nothing if it is Pending or Unknown.
std::optional<vars::Data> read_variables(Stack& stack, const std::string& path, const Layer& layer = {});

/// A file, or each file of a folder. One that holds no variables becomes a raw value.
void add_path(Stack& stack, const Layer& layer);

void add_role_defaults(Stack& stack, const Layer& role);
/// `vars/main`, then `vars/ENV`.
void add_role_vars(Stack& stack, const Layer& role);

bool is_inventory(const Folder& folder);
/// Adds the variables of the group `all` from each inventory, and then those of the host's groups.
void add_group_vars(Stack& stack, std::span<const Folder> inventories);
void add_host_vars(Stack& stack, std::span<const Folder> inventories);

}  // namespace inlay::data::ansible
