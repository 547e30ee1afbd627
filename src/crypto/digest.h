#pragma once
#include <string>
#include <string_view>

/// Every result is raw bytes: see `crypto/encoding.h`.
namespace inlay::crypto {

enum class Hash { kMd5, kSha1, kSha224, kSha256, kSha384, kSha512 };

std::string digest(Hash hash, std::string_view bytes);
std::string hmac(Hash hash, std::string_view key, std::string_view bytes);

/// Takes the same time wherever two texts of one length differ.
bool equal_in_constant_time(std::string_view a, std::string_view b);

}  // namespace inlay::crypto
