#pragma once
#include <string>
#include <vector>

#include "secrets/document.h"

/// Where SOPS keeps its own entries in each syntax: under `sops`, and flattened to one level in dotenv and INI.
namespace inlay::secrets::sops {

/// `entry` is a child of a root.
bool is_metadata(const Node& entry, Syntax syntax);

/// That of the first document. Null when it has none.
Value read_metadata(const Document& document, Syntax syntax);

std::vector<Edit> metadata_removals(const Document& document, Syntax syntax);

/// Gives `metadata` to each document of a text that has none.
std::vector<Edit> metadata_insertions(const Document& document, Syntax syntax, const Value& metadata);

/// Gives `document` the metadata of `old`, where and as it was written there, but for the `changed` entries.
std::vector<Edit> metadata_transfers(const Document& old, const Document& document, Syntax syntax,
                                     const std::vector<Entry>& changed);

}  // namespace inlay::secrets::sops
