#pragma once

#include <string>
#include <string_view>

/// Random bytes, and the UUIDs of RFC 9562.
namespace inlay::crypto {

/// Gives bytes from the kernel's generator, which are fit for keys.
std::string random_bytes(size_t count);

inline constexpr size_t kUuidBytes = 16;

/// Writes a UUID in lower case, with dashes.
std::string uuid_text(std::string_view bytes);
/// Makes a UUID of version 4.
std::string random_uuid();
/// Makes a UUID of version 5. `space` is the bytes of the namespace's UUID.
std::string uuid_of_name(std::string_view space, std::string_view name);

}  // namespace inlay::crypto
