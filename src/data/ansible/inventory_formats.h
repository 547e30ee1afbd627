#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "data/ansible/inventory.h"
#include "vars/document.h"

/// The readers of an inventory's sources. Each adds to the inventory, and throws for what does not parse.
namespace inlay::data::ansible {

// inventory_maps.cpp

/// How a source gave its variables.
enum class Resolution {
  kAsWritten,
  kByAnsible,  ///< It is the output of `ansible-inventory --list`, for which Ansible's plugins have run.
};

/// Reads INI, YAML, JSON or TOML, chosen by the file's name and content as Ansible chooses.
Resolution read_inventory_file(AnsibleInventory& inventory, const SourcePtr& source);
/// `web1,web2:2222`. The source's text is the list.
void read_host_list(AnsibleInventory& inventory, const SourcePtr& source);
/// Reads what a script prints for `--list`.
void read_listing(AnsibleInventory& inventory, const vars::Data& listing);
/// Gives the hosts for which a script must be asked with `--host`, since its listing lacks their variables.
std::vector<std::string> hosts_lacking_variables(const vars::Data& listing);

// inventory_ini.cpp

void read_ini_inventory(AnsibleInventory& inventory, const SourcePtr& source);

// python_literal.cpp

/// Gives `text` as Python's `ast.literal_eval` reads it, or as a string if it is no literal. Each string may be a
/// template. Scalars get the place `content`, and keys and collections the place `structure`.
vars::Datum python_literal(vars::Document& document, std::string_view text, const vars::Datum& content,
                           const vars::Datum& structure);

}  // namespace inlay::data::ansible
