#pragma once
#include <string>
#include <vector>

#include "secrets/document/document.h"

/// Where SOPS keeps its own entries in each syntax: under `sops`, and flattened to one level in dotenv and INI.
namespace inlay::secrets::sops {

/// Tells whether `entry`, a child of a root, belongs to SOPS.
bool is_metadata(const TextNode& entry, FileSyntax syntax);

/// Gives the metadata of the first document, or null when it has none.
Value read_metadata(const TextDocument& document);

std::vector<TextEdit> metadata_removals(const TextDocument& document);

/// Gives `metadata` to each document of a text that has none.
std::vector<TextEdit> metadata_insertions(const TextDocument& document, const Value& metadata);

/// Gives `document` the metadata of `old`, where and as it was written there, but for the `changed` entries.
std::vector<TextEdit> metadata_transfers(const TextDocument& old, const TextDocument& document,
                                         const std::vector<Entry>& changed);

/// Gives `file` back, unless it would be read in another format or syntax than it was written in.
std::string recognisable(std::string file, FileSyntax syntax);

/// Throws if `bytes`, which are not recognised, have SOPS's values, so that only the metadata is missing.
void refuse_if_cut_short(std::string_view bytes, std::string_view name);

/// Tells the syntax of a SOPS file by its metadata, and gives nothing for any other text. JSON stands for a binary file
/// too.
std::optional<FileSyntax> syntax_by_content(std::string_view text);
inline bool recognises(std::string_view bytes) { return syntax_by_content(bytes).has_value(); }

}  // namespace inlay::secrets::sops
