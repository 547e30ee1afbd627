#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "crypto/public_key.h"

/// The Ed25519 and RSA keys of OpenSSH.
namespace inlay::secrets {

struct SshPublicKey {
  /// As the protocol sends it: the base64 of a line of `authorized_keys`.
  std::string wire;
  /// Without its private parts.
  crypto::PrivateKey key;

  std::string_view type() const { return std::holds_alternative<crypto::RsaKey>(key) ? "ssh-rsa" : "ssh-ed25519"; }
  std::string line() const;
};

/// Nothing for a line that is malformed or of another type.
std::optional<SshPublicKey> parse_ssh_public_key(std::string_view line);

struct SshPrivateKey {
  /// Nothing when a passphrase hides it too, as in PEM.
  std::optional<SshPublicKey> public_key;
  /// Nothing when it has a passphrase.
  std::optional<crypto::PrivateKey> secret;
};

/// OpenSSH's own format, or PEM. Nothing for a key that is malformed or of another type.
std::optional<SshPrivateKey> parse_ssh_private_key(std::string_view text);

}  // namespace inlay::secrets
