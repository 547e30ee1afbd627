#include "crypto/kdf.h"

#include <nettle/hmac.h>
#include <nettle/pbkdf2.h>

#include "crypto/bytes.h"
#include "crypto/digest.h"
#include "crypto/openssl.h"
#include "crypto/wipe.h"

namespace inlay::crypto {
namespace {

/// OpenSSL's SHA-256, for nettle's HMAC and PBKDF2. That is quicker than either library alone: nettle finishes a hash
/// slowly, and OpenSSL's own PBKDF2 allocates in each round.
constexpr nettle_hash kOpenSslSha256{
    .name = "sha256",
    .context_size = sizeof(SHA256_CTX),
    .digest_size = SHA256_DIGEST_LENGTH,
    .block_size = SHA256_CBLOCK,
    .init = [](void* state) { openssl().SHA256_Init(static_cast<SHA256_CTX*>(state)); },
    .update = [](void* state, size_t size,
                 const uint8_t* bytes) { openssl().SHA256_Update(static_cast<SHA256_CTX*>(state), bytes, size); },
    // Nettle's HMAC and PBKDF2 ask only for whole digests.
    .digest = [](void* state, size_t /*size*/,
                 uint8_t* digest) { openssl().SHA256_Final(digest, static_cast<SHA256_CTX*>(state)); },
};

struct HmacState HMAC_CTX(SHA256_CTX);

void feed_hmac(void* state, size_t size, const uint8_t* bytes) {
  hmac_update(&static_cast<HmacState*>(state)->state, &kOpenSslSha256, size, bytes);
}

void finish_hmac(void* state, size_t size, uint8_t* digest) {
  HMAC_DIGEST(static_cast<HmacState*>(state), &kOpenSslSha256, size, digest);
}

}  // namespace

std::string pbkdf2_sha256(std::string_view password, std::string_view salt, unsigned rounds, size_t size) {
  openssl();  // If it is missing, that must not be thrown through nettle.
  return with_wiped_stack([&] {
    HmacState state{};
    HMAC_SET_KEY(&state, &kOpenSslSha256, password.size(), bytes_of(password));
    std::string key(size, '\0');
    pbkdf2(&state, feed_hmac, finish_hmac, SHA256_DIGEST_LENGTH, rounds, salt.size(), bytes_of(salt), size,
           buffer_of(key));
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
