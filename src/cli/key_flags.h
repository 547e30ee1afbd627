#pragma once
#include "cli/command.h"
#include "secrets/keyring.h"

namespace inlay::cli {

class Session;

/// The flags that name keys for opening encrypted data.
FlagGroup key_flags();

/// What those flags and the `key` blocks name. It reads no key. `session` must have its configuration, and must outlive
/// the result.
secrets::KeySettings key_settings(const Arguments& arguments, Session& session);

}  // namespace inlay::cli
