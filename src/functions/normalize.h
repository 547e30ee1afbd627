#pragma once
#include "value/value.h"

namespace inlay::functions {

/// HCL keeps its strings in NFC. This brings all that is not marked into that form; marked bytes are data and stay.
Value normalized(const Value& value);

}  // namespace inlay::functions
