#pragma once
#include <string>

#include "config/layers.h"

/// One file in place of all the layers, with its secrets in plain text. It holds what files and flags set: defaults
/// and the environment stay with the program that reads it. What one file cannot say becomes a warning in `layers`.
namespace inlay::config {

std::string flatten_nomad(Layers& layers);
std::string flatten_inlay(Layers& layers);

}  // namespace inlay::config
