#pragma once
#include <optional>
#include <string>
#include <string_view>

/// Every key has 32 bytes. A sealed text ends in its tag, and opening gives nothing unless the tag is right.
namespace inlay::crypto {

inline constexpr size_t kKeyBytes = 32;
inline constexpr size_t kTagBytes = 16;

/// Its own inverse. `counter` is the first block.
std::string aes_ctr(std::string_view key, std::string_view counter, std::string bytes);

std::string aes_gcm_seal(std::string_view key, std::string_view iv, std::string_view additional,
                         std::string_view plaintext);
std::optional<std::string> aes_gcm_open(std::string_view key, std::string_view iv, std::string_view additional,
                                        std::string_view sealed);

/// ChaCha20-Poly1305 with a nonce of 12 bytes, for chunks under 2 GiB. `out` has room for the result, and after a
/// failure holds bytes that must not be used.
void chacha_seal(std::string_view key, std::string_view nonce, std::string_view plaintext, char* out);
[[nodiscard]] bool chacha_open(std::string_view key, std::string_view nonce, std::string_view sealed, char* out);

}  // namespace inlay::crypto
