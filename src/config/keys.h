#pragma once
#include <span>
#include <string>
#include <vector>

#include "config/config.h"

namespace inlay::config {

/// A `key "ID" { }` block: an ansible-vault password under that vault id, an age or SSH identity, or both.
struct KeyBlock {
  std::string id;
  Range where;
  /// Each gives a secret text. Resolve one only when it is needed: it may read a source.
  std::optional<Setting> password;
  std::optional<Setting> identity;
  /// Empty when not set.
  std::string password_file;
  std::string identity_file;
};

std::vector<KeyBlock> key_blocks(const Configuration& configuration);

}  // namespace inlay::config
