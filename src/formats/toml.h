#pragma once
#include "formats/yaml.h"

namespace inlay::formats {

/// Gives a TOML document as the tree of YAML 1.1 that means the same, with its keys in the order of the file. The place
/// of a node is its line. An error never quotes the text.
YamlNode parse_toml(const SourcePtr& source);

}  // namespace inlay::formats
