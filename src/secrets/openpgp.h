#pragma once
#include "secrets/cipher.h"

/// OpenPGP through the user's gpg, and so with their keyring, agent and smartcard.
namespace inlay::secrets::openpgp {

inline constexpr std::string_view kArmorBegin = "-----BEGIN PGP MESSAGE-----";
inline constexpr std::string_view kArmorEnd = "-----END PGP MESSAGE-----";

/// The first that no public key or group of gpg's mentions. gpg is not shown the recipients.
std::optional<std::string> first_unknown(std::vector<std::string> recipients, const Keyring& keys);

/// As `kOpenPgp`, with another program in place of `gpg`.
Opened open_with(const std::string& program, std::string_view message, Keyring& keys);
std::string seal_with(const std::string& program, std::string_view plaintext, const Lock& lock, Keyring& keys);

}  // namespace inlay::secrets::openpgp
