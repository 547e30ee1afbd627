#pragma once
#include <string>

#include "value/value.h"

/// Data as a document, with its keys in their order and a final newline. Secrets are written as they are.
namespace inlay::render {

/// Reads back the same under YAML 1.1 and 1.2. Bytes that are not UTF-8 are `!!binary`.
std::string print_yaml(const Value& value);
std::string print_json(const Value& value);

}  // namespace inlay::render
