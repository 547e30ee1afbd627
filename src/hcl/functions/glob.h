#pragma once
#include <set>
#include <string>
#include <string_view>

namespace inlay::hcl::functions {

/// The regular files that `pattern` matches, as paths from `folder`. It has `*`, `?`, `[a-z]`, `[^a-z]`, `{a,b}`, a
/// backslash to escape them, and `**` for any number of folders. Names that start with a dot match like any other, and
/// links are followed. A folder that does not exist has no files; one that cannot be read is an Error.
std::set<std::string> glob_files(const std::string& folder, std::string_view pattern);

}  // namespace inlay::hcl::functions
