#pragma once
#include "cli/command.h"
#include "config/configuration.h"

namespace inlay::cli {

/// `-config`, `-set` and `-allow-command`.
FlagGroup config_flags();
/// The nomad program's own flags (`-address`, `-namespace`, `-ca-cert`, ...), which set keys of the `nomad` block.
FlagGroup nomad_flags();

/// What the flags of both groups ask for.
config::Request config_request(const Arguments& arguments);

/// `functions` must outlive the result, and should allow `command`: the configuration is trusted.
config::Configuration load_configuration(const Arguments& arguments, const functions::Library& functions);

}  // namespace inlay::cli
