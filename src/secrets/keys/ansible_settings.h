#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "secrets/keys/keys.h"

namespace inlay::secrets {

/// The vault id of data in format 1.1.
inline constexpr const char* kDefaultVaultId = "default";

/// Ansible's vault settings, each from its `ANSIBLE_` variable or else from `ansible.cfg`.
struct AnsibleSettings {
  static AnsibleSettings load(const KeySettings& keys = {});

  std::vector<PasswordSource> sources;
  /// The id of a password that is given without one.
  std::string default_id;
  std::optional<std::string> encrypt_id;
  std::optional<std::string> encrypt_salt;
  /// Whether only passwords with the data's own id are tried.
  bool ids_must_match = false;
};

/// The path of the `ansible.cfg` that Ansible would read, if there is one.
std::optional<std::string> ansible_config_path();

/// The keys of one section of the `ansible.cfg` that Ansible would read.
std::map<std::string, std::string> ansible_config_section(std::string_view name);

/// Fills in a leading `~` of `path`, and each `$NAME` or `${NAME}` that is set.
std::string expand_path(std::string_view path);

}  // namespace inlay::secrets
