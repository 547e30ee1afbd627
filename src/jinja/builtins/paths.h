#pragma once
#include "jinja/builtin.h"

namespace inlay::jinja {

std::string absolute_path_text(std::string_view path);
/// The regular files that match a shell pattern, in order.
Items files_matching(const std::string& pattern);

}  // namespace inlay::jinja
