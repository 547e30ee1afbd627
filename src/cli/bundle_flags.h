#pragma once
#include <string>

#include "bundle/bundle.h"
#include "cli/command.h"

/// What the commands that receive a bundle share.
namespace inlay::cli {

/// `-signers` and `-cluster`. `-host` is the command's own.
FlagGroup receiver_flags();

/// Throws without `-signers`.
bundle::Trust trust_of(const Arguments& arguments);

/// `-state`, or else the folder for the bundles of this root.
std::string bundle_state_folder(const Arguments& arguments);

}  // namespace inlay::cli
