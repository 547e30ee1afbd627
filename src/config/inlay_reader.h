#pragma once
#include "config/layers.h"

namespace inlay::config {

/// Reads inlay's own layers and contacts nothing. What is wrong with them is in the result's findings.
Layers read_inlay_layers(const Request& request, const functions::Library& functions);

}  // namespace inlay::config
