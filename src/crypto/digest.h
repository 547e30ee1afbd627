#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Digests, which are raw bytes (see `crypto/encoding.h`), and the hashes of passwords.
namespace inlay::crypto {

enum class Hash { kMd5, kSha1, kSha224, kSha256, kSha384, kSha512 };

std::string digest(Hash hash, std::string_view bytes);
std::string hmac(Hash hash, std::string_view key, std::string_view bytes);

/// Takes the same time wherever two texts of one length differ.
bool equal_in_constant_time(std::string_view a, std::string_view b);

/// Calls crypt(3). `setting` names the method, its cost and the salt, like `$6$rounds=5000$salt`. It gives nothing when
/// the setting is malformed, or the password has a NUL or is too long.
std::optional<std::string> password_hash(const std::string& password, const std::string& setting);

/// Gives a `$2a$` hash with a fresh salt. `password` has no NUL and at most 72 bytes; `cost` is from 4 to 31.
std::string bcrypt(const std::string& password, unsigned cost);

}  // namespace inlay::crypto
