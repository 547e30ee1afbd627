#pragma once
#include <optional>
#include <string>
#include <vector>

#include "data/stack.h"
#include "jinja/surroundings.h"

namespace inlay::data::ansible {

/// The settings of `ansible.cfg`, or of their `ANSIBLE_` variables, that bear on variables and templates. Each path can
/// be opened from the working directory.
struct AnsibleCfg {
  std::optional<std::string> path;
  std::vector<std::string> inventory;
  /// The endings, and the regular expressions, of the names that a folder of inventories leaves out.
  std::vector<std::string> ignored_endings;
  std::vector<std::string> ignored_patterns;
  bool replaces_signs_in_group_names = false;
  std::vector<std::string> roles_path;
  std::vector<std::string> collections_path;
  bool has_private_role_variables = false;
  /// `hash_behaviour`
  MergeDepth merge = MergeDepth::kTopLevel;
  /// A play gathers facts unless `gathering` is `explicit`.
  bool gathers_facts = true;
  bool injects_facts = true;
  std::string fact_prefix;
  /// How hosts are reached if their variables do not say, as a map with the keys `ansible_user`, `ansible_port` and so
  /// on.
  Value connection;
  int64_t forks = 5;
  std::vector<std::string> vars_plugin_folders;
  /// This names a setting that changes an inventory's variables in a way that inlay does not follow, or is empty.
  std::string unfollowed;
  jinja::TemplateSettings templates;
};

/// Reads the settings on the first call, and keeps them for the life of the process.
const AnsibleCfg& ansible_cfg();

/// How Ansible's layers go on `stack`. Salt has no part in `hash_behaviour`.
MergeDepth merge_depth(const Stack& stack);

}  // namespace inlay::data::ansible
