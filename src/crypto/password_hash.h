#pragma once
#include <optional>
#include <string>

namespace inlay::crypto {

/// crypt(3). `setting` names the method, its cost and the salt, like `$6$rounds=5000$salt`. Nothing when the setting is
/// malformed, or the password has a NUL or is too long.
std::optional<std::string> password_hash(const std::string& password, const std::string& setting);

}  // namespace inlay::crypto
