#pragma once
#include "config/schema.h"

namespace inlay::config {

/// The keys of `inlay.hcl`.
const Key& inlay_schema();

}  // namespace inlay::config
