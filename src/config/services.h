#pragma once
#include <span>

#include "config/config.h"
#include "sources/services.h"

namespace inlay::config {

/// The settings of each service, worked out when it is first used. A setting that reads a source is resolved through
/// `sources`, which must outlive the result.
///
/// The environment configures the cluster named `default` and no other. When it gives credentials and an address, and
/// a file gives another address, the lookup throws.
sources::SettingsLookup service_settings(const Configuration& configuration, resolve::Sources& sources);

/// Whether a service's block has an address other than the built-in default.
bool has_own_address(const Section& cluster);

/// The globs of `secret_keys`. A cluster that is not configured has none.
std::vector<std::string> secret_consul_keys(const Configuration& configuration, const std::string& cluster);

/// Lays the usual addresses, and the environment, under the files.
void add_service_environment(Node& root);
/// Reports what a lookup would throw for, as far as that is known without reading a source.
void check_services(Layers& layers);

}  // namespace inlay::config
