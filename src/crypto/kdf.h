#pragma once
#include <string>
#include <string_view>

namespace inlay::crypto {

std::string pbkdf2_sha256(std::string_view password, std::string_view salt, unsigned rounds, size_t size);

/// 32 bytes.
std::string hkdf_sha256(std::string_view secret, std::string_view salt, std::string_view info);

/// 32 bytes, with r = 8 and p = 1: it takes 2 to the `work_factor` KiB of memory.
std::string scrypt(std::string_view password, std::string_view salt, unsigned work_factor);

}  // namespace inlay::crypto
