#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "secrets/document.h"

/// Tells a SOPS file, and its syntax, by its content.
namespace inlay::secrets::sops {

/// By the marks of the metadata. JSON stands for a binary file too.
std::optional<Syntax> syntax_by_content(std::string_view text);
inline bool recognises(std::string_view bytes) { return syntax_by_content(bytes).has_value(); }

/// Gives `file` back, unless it would be read in another format or syntax than it was written in.
std::string recognisable(std::string file, Syntax syntax);

/// For bytes that are not recognised: throws if they have SOPS's values, so that only the metadata is missing.
void refuse_if_cut_short(std::string_view bytes, std::string_view name);

}  // namespace inlay::secrets::sops
