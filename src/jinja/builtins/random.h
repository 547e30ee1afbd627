#pragma once
#include "jinja/builtin.h"

namespace inlay::jinja {

/// `count` characters of `alphabet`. Without a seed they are fit for a password.
std::string random_text(const Call& call, size_t count, std::string_view alphabet, const Object& seed = {});

}  // namespace inlay::jinja
