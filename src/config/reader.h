#pragma once
#include "config/config.h"
#include "hcl/module.h"
#include "layers/layers.h"

namespace inlay::config {

/// inlay's own configuration as it was read.
struct InlayLayers : Layers {
  /// What the expressions that wait until they are needed refer to.
  struct Program {
    /// One for each file.
    std::vector<hcl::Body> bodies;
    hcl::Module module;
  };

  std::shared_ptr<const Program> program;
};

/// Reads inlay's own layers and contacts nothing. What is wrong with them is in the result's findings.
InlayLayers read_inlay_layers(const Request& request, const call::Library& functions);

/// One file that holds what the files and flags set. What it cannot say becomes a warning in `layers`.
std::string flatten_inlay(InlayLayers& layers);

}  // namespace inlay::config
