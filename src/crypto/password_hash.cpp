#include "crypto/password_hash.h"

#include <crypt.h>

#include <memory>

namespace inlay::crypto {

std::optional<std::string> password_hash(const std::string& password, const std::string& setting) {
  if (password.find('\0') != std::string::npos) return std::nullopt;
  const auto scratch = std::make_unique<crypt_data>();
  const char* hash = crypt_rn(password.c_str(), setting.c_str(), scratch.get(), sizeof(crypt_data));
  return hash != nullptr ? std::optional<std::string>(hash) : std::nullopt;
}

}  // namespace inlay::crypto
