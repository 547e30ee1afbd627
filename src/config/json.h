#pragma once
#include "config/config.h"
#include "hcl/syntax.h"
#include "layers/schema.h"

namespace inlay::config {

/// HCL2's JSON syntax, in which the schema tells blocks from attributes, a string is a template and a `"//"` key is a
/// comment.
hcl::Body parse_json_body(const SourcePtr& source, const Key& schema);

}  // namespace inlay::config
