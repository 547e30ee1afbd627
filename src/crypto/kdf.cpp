#include "crypto/kdf.h"

#include <nettle/pbkdf2.h>

#include "crypto/bytes.h"
#include "crypto/digest.h"
#include "crypto/openssl.h"
#include "crypto/wipe.h"

namespace inlay::crypto {

std::string pbkdf2_sha256(std::string_view password, std::string_view salt, unsigned rounds, size_t size) {
  return with_wiped_stack([&] {
    std::string key(size, '\0');
    pbkdf2_hmac_sha256(password.size(), bytes_of(password), rounds, salt.size(), bytes_of(salt), size, buffer_of(key));
    return key;
  });
}

std::string hkdf_sha256(std::string_view secret, std::string_view salt, std::string_view info) {
  // RFC 5869: extract, then the first block of expand.
  return hmac(Hash::kSha256, hmac(Hash::kSha256, salt, secret), std::string(info) + '\x01');
}

std::string scrypt(std::string_view password, std::string_view salt, unsigned work_factor) {
  return with_wiped_stack([&] {
    std::string key(32, '\0');
    expect_success(openssl().EVP_PBE_scrypt(password.data(), password.size(), bytes_of(salt), salt.size(),
                                            uint64_t{1} << work_factor, 8, 1, UINT64_MAX, buffer_of(key), key.size()));
    return key;
  });
}

}  // namespace inlay::crypto
