#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "crypto/public_key.h"

/// The Ed25519 and RSA keys of OpenSSH.
namespace inlay::secrets::age {

struct SshPublicKey {
  /// The key as the protocol sends it. A line of `authorized_keys` has this in base64.
  std::string wire;
  /// The key's numbers, whose private parts are empty.
  crypto::PrivateKey key;

  std::string_view type() const { return std::holds_alternative<crypto::RsaKey>(key) ? "ssh-rsa" : "ssh-ed25519"; }
  std::string line() const;
};

/// Gives nothing for a line that is malformed or of another type.
std::optional<SshPublicKey> parse_ssh_public_key(std::string_view line);

struct SshPrivateKey {
  /// The public key is missing when a passphrase hides it too, as in PEM.
  std::optional<SshPublicKey> public_key;
  /// The secret is missing when the key has a passphrase.
  std::optional<crypto::PrivateKey> secret;
};

/// Reads OpenSSH's own format, or PEM. It gives nothing for a key that is malformed or of another type.
std::optional<SshPrivateKey> parse_ssh_private_key(std::string_view text);

}  // namespace inlay::secrets::age
