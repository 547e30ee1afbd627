#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "layers/schema.h"

/// What `config keys` prints, all made from the rows of a schema.
namespace inlay::cli {

using SchemaKeys = std::vector<const layers::Key*>;

/// Gives the keys inside `block`, each inner block before its own keys.
SchemaKeys keys_inside(const layers::Key& block);
/// Gives the key at a dotted path and all inside it. The path may leave labels and names out. Throws if there is none.
SchemaKeys keys_at(const layers::Key& schema, std::string_view path);

/// A line for each key.
std::string keys_text(const SchemaKeys& keys);
/// A paragraph for each key of `inlay.hcl`, with its meaning.
std::string keys_help(const SchemaKeys& keys);
std::string keys_json(const SchemaKeys& keys);
/// Gives docs/settings.md.
std::string settings_reference(const layers::Key& schema);

}  // namespace inlay::cli
