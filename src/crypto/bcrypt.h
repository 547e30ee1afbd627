#pragma once
#include <string>

namespace inlay::crypto {

/// A `$2a$` hash with a fresh salt. `password` has no NUL and at most 72 bytes; `cost` is from 4 to 31.
std::string bcrypt(const std::string& password, unsigned cost);

}  // namespace inlay::crypto
