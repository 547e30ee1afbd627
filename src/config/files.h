#pragma once
#include <span>
#include <vector>

#include "config/config.h"

namespace inlay::config {

/// The `file` blocks, in order. Throws for a label that one `-config` path has twice: merged, such blocks would send
/// the content of one to the hosts of the other.
std::vector<Section> file_blocks(const Configuration& configuration);

}  // namespace inlay::config
