#pragma once
#include "secrets/attempts.h"
#include "secrets/sops_policy.h"

/// The one key that encrypts a SOPS file's values, and that each master key encrypts in turn.
namespace inlay::secrets::sops {

/// Nothing when too few groups open. `attempts` gets the reasons.
std::optional<std::string> open_data_key(const Policy& policy, Keyring& keys, Attempts& attempts);

/// `policy` with each key's `enc` made for `data_key`. It has no cloud key.
Policy wrap_data_key(Policy policy, std::string_view data_key, Keyring& keys);

/// `old` with the keys that `next` adds to it. The data key stays, and in a single group so does each old `enc`.
Policy with_added_keys(Policy old, const Policy& next, std::string_view data_key, Keyring& keys);

/// As SOPS writes its dates.
std::string time_now();

}  // namespace inlay::secrets::sops
