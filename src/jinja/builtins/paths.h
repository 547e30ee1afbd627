#pragma once
#include "jinja/builtin.h"

namespace inlay::jinja {

/// The regular files that match a shell pattern, in order.
Items files_matching(const std::string& pattern);

}  // namespace inlay::jinja
