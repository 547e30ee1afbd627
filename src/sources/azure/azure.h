#pragma once
#include "secrets/keys/keys.h"
#include "sources/service.h"

/// Azure: Key Vault's secrets, its keys in SOPS files, and the login to Vault. `internal.h` has what the files of this
/// folder share.
namespace inlay::sources {

extern const Service kAzureService;

/// Gives the row of SOPS's `azure_kv` keys. `services` must outlive it.
secrets::SopsKeyKind azure_key_kind(Services& services);

/// Gives the body of a login to Vault's `azure` method, from the `auth` block of `vault`.
Value azure_login_body(const ServiceSettings& vault);

}  // namespace inlay::sources
