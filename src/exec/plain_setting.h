#pragma once
#include <string_view>

namespace inlay::exec {

/// Whether a variable of an encrypted file is a user, a host, a port, a database or the like. Such a word is all over a
/// program's output, so masking it would shred that output and protect nothing. The name must say so, and the value
/// must have no room for a password, as a URL has.
bool is_plain_setting(std::string_view name, std::string_view value);

}  // namespace inlay::exec
