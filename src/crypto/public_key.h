#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace inlay::crypto {

/// Gives the shared secret, or nothing when that would be zero. Scalars and points have 32 bytes.
std::optional<std::string> x25519(std::string_view scalar, std::string_view point);
std::string x25519_public(std::string_view scalar);

/// Gives the X25519 point of an Ed25519 public key, if it has one.
std::optional<std::string> x25519_from_ed25519(std::string_view public_key);

struct Ed25519Key {
  std::string seed;
  std::string public_key;
};

/// Gives nothing unless the key's seed belongs to its public key.
std::optional<std::string> ed25519_sign(const Ed25519Key& key, std::string_view message);

/// An RSA key as big-endian numbers. A public key has no `private_exponent`.
struct RsaKey {
  std::string modulus;
  std::string public_exponent;
  std::string private_exponent;
};

/// These two pad with OAEP and SHA-256.
std::string rsa_encrypt(const RsaKey& key, std::string_view label, std::string_view plaintext);
std::optional<std::string> rsa_decrypt(const RsaKey& key, std::string_view label, std::string_view ciphertext);

/// Decrypts with PKCS #1 v1.5 padding and a private key that has no passphrase. An error quotes neither argument.
std::string rsa_decrypt_pkcs1(std::string_view pem, std::string_view ciphertext);

/// Signs the SHA-256 digest of `message` with PKCS #1 v1.5 padding. It gives nothing unless `pem` holds an RSA private
/// key that has no passphrase.
std::optional<std::string> rsa_sign_pkcs1(std::string_view pem, std::string_view message);

using PrivateKey = std::variant<Ed25519Key, RsaKey>;

/// Reads a PKCS #1 or PKCS #8 key without a passphrase. It gives nothing for any other text or kind of key.
std::optional<PrivateKey> parse_pem_private_key(std::string_view pem);

}  // namespace inlay::crypto
