#pragma once
#include <string>
#include <vector>

#include "config/layers.h"

/// The configuration of a Nomad agent, read the way that the agent reads it.
namespace inlay::config {

const Key& nomad_schema();

/// What is wrong with a single file is in the result's findings.
Layers read_nomad_layers(const Request& request);
/// For a file that is not on disk.
Layers read_nomad_layers(const SourcePtr& source);

/// Reports each key whose value in the agent is not the one that the files intend.
void check_nomad_differences(Layers& layers);
/// Reports the merged values that stop an agent.
void check_nomad_values(Layers& layers);
/// What an agent would still need from its command line, as sentences.
std::vector<std::string> needed_nomad_flags(const Layers& layers);

/// The last stage of reading: adds the environment, and what Nomad's merging does of its own accord.
void add_nomad_effects(Layers& layers);

}  // namespace inlay::config
