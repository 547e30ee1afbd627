#pragma once
#include "secrets/keys/keys.h"
#include "sources/service.h"

/// AWS: Secrets Manager, Parameter Store, the KMS keys of SOPS files, and the login to Vault. `internal.h` has what the
/// files of this folder share.
namespace inlay::sources {

extern const Service kAwsService;

/// Gives the row of SOPS's `kms` keys. `services` must outlive it.
secrets::SopsKeyKind aws_key_kind(Services& services);

/// Gives the body of a login to Vault's `aws` method, from the `auth` block of `vault`.
Value aws_login_body(const ServiceSettings& vault);

}  // namespace inlay::sources
