#pragma once
#include "secrets/keys/keys.h"
#include "sources/service.h"

/// Google Cloud: Secret Manager, the Cloud KMS keys of SOPS files, and the login to Vault. `internal.h` has what the
/// files of this folder share.
namespace inlay::sources {

extern const Service kGoogleService;

/// Gives the row of SOPS's `gcp_kms` keys. `services` must outlive it.
secrets::SopsKeyKind google_key_kind(Services& services);

/// Gives the JWT for a login to Vault's `gcp` method, from the `auth` block of `vault`.
std::string google_login_jwt(const ServiceSettings& vault);

}  // namespace inlay::sources
