#pragma once
#include <string>

namespace inlay::crypto {

/// From the kernel's generator: fit for keys.
std::string random_bytes(size_t count);

}  // namespace inlay::crypto
