#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace inlay::crypto {

/// Scalars and points have 32 bytes. Nothing when the shared secret would be zero.
std::optional<std::string> x25519(std::string_view scalar, std::string_view point);
std::string x25519_public(std::string_view scalar);

/// The X25519 point of an Ed25519 public key, if it has one.
std::optional<std::string> x25519_from_ed25519(std::string_view public_key);

struct Ed25519Key {
  std::string seed;
  std::string public_key;
};

/// Big-endian numbers. A public key has no `private_exponent`.
struct RsaKey {
  std::string modulus;
  std::string public_exponent;
  std::string private_exponent;
};

/// OAEP with SHA-256.
std::string rsa_encrypt(const RsaKey& key, std::string_view label, std::string_view plaintext);
std::optional<std::string> rsa_decrypt(const RsaKey& key, std::string_view label, std::string_view ciphertext);

/// PKCS #1 v1.5, with a private key that has no passphrase. An error quotes neither argument.
std::string rsa_decrypt_pkcs1(std::string_view pem, std::string_view ciphertext);

using PrivateKey = std::variant<Ed25519Key, RsaKey>;

/// A PKCS #1 or PKCS #8 key without a passphrase. Nothing for any other text or kind of key.
std::optional<PrivateKey> parse_pem_private_key(std::string_view pem);

}  // namespace inlay::crypto
