#pragma once
#include "cli/command.h"
#include "config/config.h"

namespace inlay::cli {

/// `-config`, `-set` and `-allow-command`.
FlagGroup config_flags();
/// The nomad program's own flags (`-address`, `-namespace`, `-ca-cert`, ...), which set keys of the `nomad` block.
FlagGroup nomad_flags();

/// What the flags of both groups ask for.
layers::Request config_request(const Arguments& arguments);

}  // namespace inlay::cli
