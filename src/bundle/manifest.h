#pragma once
#include <map>
#include <string>
#include <string_view>

#include "bundle/bundle.h"

namespace inlay::bundle {

/// The JSON that is signed. It names each file's content by its SHA-256.
std::string manifest_of(const Bundle& bundle);

/// The name in the archive of the file at `path`.
std::string member_name(std::string_view path);

/// Takes a manifest whose signature is good. Throws unless `members` are exactly the files that it names.
Bundle read_manifest(std::string_view manifest, const std::map<std::string, std::string_view>& members);

}  // namespace inlay::bundle
