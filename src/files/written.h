#pragma once
#include <map>
#include <span>

#include "files/rendering.h"

/// The files that a Go template asks for with `writeToFile`.
namespace inlay::files {

/// A written file has the settings of its block, but for those that speak of the block's own content.
File managed_file(const gotpl::WrittenFile& written, const Wanted& wanted);

/// Gives an error for each of `files`, by its index, whose template writes where another file of its host needs to be.
std::map<size_t, Diagnostic> clashes_among(std::span<const RenderedFile* const> files);

}  // namespace inlay::files
