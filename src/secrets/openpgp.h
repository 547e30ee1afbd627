#pragma once
#include "secrets/cipher.h"

/// OpenPGP through the user's gpg, and so with their keyring, agent and smartcard.
namespace inlay::secrets::openpgp {

inline constexpr std::string_view kArmorBegin = "-----BEGIN PGP MESSAGE-----";
inline constexpr std::string_view kArmorEnd = "-----END PGP MESSAGE-----";

bool is_key_number_or_address(std::string_view recipient);

/// As `kOpenPgp`, with another program in place of `gpg`.
Opened open_with(const std::string& program, std::string_view message, Keyring& keys);
std::string seal_with(const std::string& program, std::string_view plaintext, const Lock& lock, Keyring& keys);

}  // namespace inlay::secrets::openpgp
