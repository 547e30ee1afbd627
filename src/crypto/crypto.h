#pragma once

#include <optional>
#include <string>
#include <string_view>

/// The only home of the cryptographic libraries. This header has the symmetric ciphers and the derivation of keys;
/// `digest.h`, `encoding.h`, `public_key.h`, `random.h` and `shamir.h` have the rest.
///
/// Every cipher's key has 32 bytes. A sealed text ends in its tag, and opening gives nothing unless the tag is right.
namespace inlay::crypto {

inline constexpr size_t kKeyBytes = 32;
inline constexpr size_t kTagBytes = 16;

/// Encrypts or decrypts with AES-256 in counter mode. `counter` is the first block.
std::string aes_ctr(std::string_view key, std::string_view counter, std::string bytes);

std::string aes_gcm_seal(std::string_view key, std::string_view iv, std::string_view additional,
                         std::string_view plaintext);
std::optional<std::string> aes_gcm_open(std::string_view key, std::string_view iv, std::string_view additional,
                                        std::string_view sealed);

/// ChaCha20-Poly1305 with a nonce of 12 bytes, for chunks under 2 GiB. `out` has room for the result, and after a
/// failure holds bytes that must not be used.
void chacha_seal(std::string_view key, std::string_view nonce, std::string_view plaintext, char* out);
[[nodiscard]] bool chacha_open(std::string_view key, std::string_view nonce, std::string_view sealed, char* out);

std::string pbkdf2_sha256(std::string_view password, std::string_view salt, unsigned rounds, size_t size);

/// Derives a key of 32 bytes.
std::string hkdf_sha256(std::string_view secret, std::string_view salt, std::string_view info);

/// Derives a key of 32 bytes with r = 8 and p = 1, which takes 2 to the `work_factor` KiB of memory.
std::string scrypt(std::string_view password, std::string_view salt, unsigned work_factor);

}  // namespace inlay::crypto
