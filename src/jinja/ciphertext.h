#pragma once
#include "jinja/object.h"

namespace inlay::jinja {

/// What a `!vault` value, or another armored one, was written as. It opens nothing, and so needs no key.
std::optional<std::string_view> ciphertext_of(const Slot& slot);

}  // namespace inlay::jinja
