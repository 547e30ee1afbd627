#include "crypto/bcrypt.h"

#include <crypt.h>

#include <array>
#include <memory>

#include "base/error.h"

namespace inlay::crypto {

std::string bcrypt(const std::string& password, unsigned cost) {
  // What Go labels $2a$ is libxcrypt's $2b$: its own $2a$ differs for some passwords with the byte 0xFF.
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> setting{};
  const auto scratch = std::make_unique<crypt_data>();
  const char* salted = crypt_gensalt_rn("$2b$", cost, nullptr, 0, setting.data(), CRYPT_GENSALT_OUTPUT_SIZE);
  const char* hash =
      salted != nullptr ? crypt_rn(password.c_str(), salted, scratch.get(), sizeof(crypt_data)) : nullptr;
  if (hash == nullptr) throw_errno("cannot compute a bcrypt hash", "libxcrypt");
  return std::string(hash).replace(0, 4, "$2a$");
}

}  // namespace inlay::crypto
