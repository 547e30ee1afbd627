#pragma once
#include "secrets/document.h"

namespace inlay::secrets {

/// The root of each YAML document, with every comment in the map or list where Go's YAML library would put it. An
/// empty document is an empty map.
std::vector<Node> read_yaml_tree(const SourcePtr& source);

/// What follows the anchor and the tag of a node that is written as `written`.
std::string_view without_properties(std::string_view written);

}  // namespace inlay::secrets
