#pragma once
#include <string>
#include <string_view>

namespace inlay::secrets {

inline constexpr std::string_view kAnsibleVaultMagic = "$ANSIBLE_VAULT;";

/// The vault id on a message's first line.
std::string vault_id_of(std::string_view message);

}  // namespace inlay::secrets
