#pragma once
#include <string>

#include "bundle/bundle.h"
#include "cli/cli.h"
#include "project/bundle_maker.h"
#include "project/templating.h"

/// The flags of the commands that make and receive bundles.
namespace inlay::cli {

FlagGroup maker_flags();
/// Says whether `-all` or `-limit` is given.
bool is_for_many_hosts(const Arguments& arguments);
/// Both arguments must outlive the result.
project::BundleOptions bundle_options(const Arguments& arguments, project::Templating& templating);

/// `-signers` and `-cluster`. `-host` is the command's own.
FlagGroup receiver_flags();

/// Throws without `-signers`.
bundle::Trust trust_of(const Arguments& arguments);

/// `-state`, or else the folder for the bundles of this root.
std::string bundle_state_folder(const Arguments& arguments);

}  // namespace inlay::cli
