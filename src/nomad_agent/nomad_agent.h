#pragma once
#include <string>
#include <vector>

#include "layers/layers.h"

/// This folder reads the configuration of a Nomad agent the way that the agent does, and reports where the result is
/// not what the files intend. Start at `read_layers`.
namespace inlay::nomad_agent {

using namespace layers;

const Key& agent_schema();

/// `read_layers` reports what is wrong with a single file in the result's findings.
Layers read_layers(const Request& request);
/// This form reads a file that is not on disk.
Layers read_layers(const SourcePtr& source);

/// Reports each key whose value in the agent is not the one that the files intend.
void check_differences(Layers& layers);
/// Reports the merged values that stop an agent.
void check_values(Layers& layers);
/// `needed_flags` gives what an agent would still need from its command line, as sentences.
std::vector<std::string> needed_flags(const Layers& layers);

/// `flattened` writes one file that gives an agent what the files and flags set. What it cannot say becomes a warning
/// in `layers`.
std::string flattened(Layers& layers);

/// The last stage of reading: adds the environment, and what Nomad's merging does of its own accord.
void add_effects(Layers& layers);

}  // namespace inlay::nomad_agent
