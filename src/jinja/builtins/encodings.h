#pragma once
#include "jinja/builtin.h"

namespace inlay::jinja {

/// Of the value as it prints, in hexadecimal. `algorithm` is a name of Python's `hashlib`.
Object hex_digest(const Object& value, std::string_view algorithm);

}  // namespace inlay::jinja
