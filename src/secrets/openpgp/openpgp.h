#pragma once
#include "secrets/cipher/cipher.h"

/// OpenPGP through the user's gpg, and so with their keyring, agent and smartcard. `kCipher` is the way in.
namespace inlay::secrets::openpgp {

extern const Cipher kCipher;

inline constexpr std::string_view kArmorBegin = "-----BEGIN PGP MESSAGE-----";
inline constexpr std::string_view kArmorEnd = "-----END PGP MESSAGE-----";

/// What a message has in place of the id of a key that it does not name.
inline constexpr std::string_view kHiddenKeyId = "0000000000000000";

/// Whom a message is for, as its first packets say.
struct Audience {
  std::vector<std::string> key_ids;
  bool has_passphrase = false;

  bool empty() const { return key_ids.empty() && !has_passphrase; }
};

Audience audience_of_message(std::string_view message);

/// These two do as `kCipher`, with another program in place of `gpg`. Sealing checks the recipients of what gpg made.
Opened open_with(const std::string& program, std::string_view message, Keyring& keys);
std::string seal_with(const std::string& program, std::string_view plaintext, const Sealing& sealing, Keyring& keys);

}  // namespace inlay::secrets::openpgp
