#pragma once
#include <string>

#include "value/value.h"

/// YAML as Nomad's yamldecode and yamlencode have it: 1.2's numbers, with 1.1's bools, dates and `<<`.
namespace inlay::hcl::functions {

Value decode_nomad_yaml(const SourcePtr& source);
std::string encode_nomad_yaml(const Value& value);

}  // namespace inlay::hcl::functions
