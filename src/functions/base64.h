#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "functions/function.h"

namespace inlay::functions {

/// As Go reads base64: it skips line breaks but no other space, and lets the spare bits be anything.
std::optional<std::string> decode_go_base64(std::string_view text);

/// The bytes that a text argument holds in base64.
std::string base64_argument(const Call& call, size_t index);

}  // namespace inlay::functions
