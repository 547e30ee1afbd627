#pragma once
#include "cli/command.h"
#include "secrets/keys/keys.h"

namespace inlay::cli {

/// Gives the flags that name keys for opening encrypted data.
FlagGroup key_flags();
secrets::KeySettings key_settings(const Arguments& arguments);

}  // namespace inlay::cli
