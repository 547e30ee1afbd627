#pragma once
#include "config/layers.h"
#include "hcl/module.h"

namespace inlay::config {

struct Program {
  /// One for each file.
  std::vector<hcl::Body> bodies;
  hcl::Module module;
};

/// Reads inlay's own layers and contacts nothing. What is wrong with them is in the result's findings.
Layers read_inlay_layers(const Request& request, const functions::Library& functions);

}  // namespace inlay::config
