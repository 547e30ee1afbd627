#pragma once
#include <string>
#include <vector>

namespace inlay::gotpl {

/// What the configuration forbids one template.
struct Restrictions {
  /// Globs for the functions that it may not name.
  std::vector<std::string> denied_functions;
  /// If this is not empty, `file` reads only below this folder.
  std::string sandbox;
  /// Whether a key that a map lacks is an error even where it is only tested for.
  bool strict_keys = false;

  bool operator==(const Restrictions&) const = default;
};

}  // namespace inlay::gotpl
