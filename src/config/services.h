#pragma once
#include "config/configuration.h"
#include "sources/services.h"

namespace inlay::config {

/// The settings of each service, worked out when it is first used. A setting that reads a source is resolved through
/// `sources`, which must outlive the result.
///
/// The environment configures the cluster named `default` and no other. When it gives credentials and an address, and
/// a file gives another address, the lookup throws.
sources::SettingsLookup service_settings(const Configuration& configuration, resolve::Sources& sources);

}  // namespace inlay::config
