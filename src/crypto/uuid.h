#pragma once
#include <string>
#include <string_view>

/// The UUIDs of RFC 9562.
namespace inlay::crypto {

inline constexpr size_t kUuidBytes = 16;

/// Lower case, with dashes.
std::string uuid_text(std::string_view bytes);
/// Version 4.
std::string random_uuid();
/// Version 5. `space` is the bytes of the namespace's UUID.
std::string uuid_of_name(std::string_view space, std::string_view name);

}  // namespace inlay::crypto
