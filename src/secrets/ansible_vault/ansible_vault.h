#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "secrets/cipher/cipher.h"

/// The format of ansible-vault. `kAnsibleVault` is the way in.
namespace inlay::secrets {

extern const Cipher kAnsibleVault;

inline constexpr std::string_view kAnsibleVaultMagic = "$ANSIBLE_VAULT;";

/// Gives the vault id on a message's first line.
std::string vault_id_of(std::string_view message);

struct VaultRecipe {
  std::string_view id;
  std::string_view password;
  std::string_view salt;
};

/// These two are for a caller that holds the one password to use, and so needs no keyring.
std::string seal_ansible_vault(std::string_view plaintext, const VaultRecipe& recipe);

/// Gives nothing when the password is wrong, or the data was changed.
std::optional<std::string> open_ansible_vault(std::string_view message, std::string_view password);

/// Throws if a plaintext of this size would give a file that is too large to read again.
void require_vault_size(size_t plaintext_bytes);

}  // namespace inlay::secrets
