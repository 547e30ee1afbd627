#pragma once
#include "value/reference.h"

namespace inlay::sources {

/// Whether the path of an issue already tells that what it gives will expire. Of other issues only the answer tells.
bool is_expiring_issue(const Reference& reference);

}  // namespace inlay::sources
