#include "crypto/digest.h"

#include <crypt.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "crypto/memory.h"

// The digests are nettle's, which needs no start-up: OpenSSL's first digest loads its configuration and providers.

namespace inlay::crypto {
namespace {

/// This type is large enough for the state of every `Hash`.
using HashState = sha512_ctx;

const nettle_hash& algorithm(Hash hash) {
  switch (hash) {
    case Hash::kMd5: return nettle_md5;
    case Hash::kSha1: return nettle_sha1;
    case Hash::kSha224: return nettle_sha224;
    case Hash::kSha256: return nettle_sha256;
    case Hash::kSha384: return nettle_sha384;
    case Hash::kSha512: break;
  }
  return nettle_sha512;
}

}  // namespace

std::string digest(Hash hash, std::string_view bytes) {
  return with_wiped_stack([&] {
    const nettle_hash& chosen = algorithm(hash);
    HashState state;
    chosen.init(&state);
    chosen.update(&state, bytes.size(), bytes_of(bytes));
    std::string result(chosen.digest_size, '\0');
    chosen.digest(&state, result.size(), buffer_of(result));
    return result;
  });
}

std::string hmac(Hash hash, std::string_view key, std::string_view bytes) {
  return with_wiped_stack([&] {
    const nettle_hash& chosen = algorithm(hash);
    HashState outer;
    HashState inner;
    HashState state;
    hmac_set_key(&outer, &inner, &state, &chosen, key.size(), bytes_of(key));
    hmac_update(&state, &chosen, bytes.size(), bytes_of(bytes));
    std::string result(chosen.digest_size, '\0');
    hmac_digest(&outer, &inner, &state, &chosen, result.size(), buffer_of(result));
    return result;
  });
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && memeql_sec(bytes_of(a), bytes_of(b), a.size()) != 0;
}

std::optional<std::string> password_hash(const std::string& password, const std::string& setting) {
  if (password.find('\0') != std::string::npos) return std::nullopt;
  const auto scratch = std::make_unique<crypt_data>();
  const char* hash = crypt_rn(password.c_str(), setting.c_str(), scratch.get(), sizeof(crypt_data));
  return hash != nullptr ? std::optional<std::string>(hash) : std::nullopt;
}

std::string bcrypt(const std::string& password, unsigned cost) {
  // What Go labels $2a$ is libxcrypt's $2b$: libxcrypt's $2a$ differs for some passwords with the byte 0xFF.
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> setting{};
  const char* salted = crypt_gensalt_rn("$2b$", cost, nullptr, 0, setting.data(), CRYPT_GENSALT_OUTPUT_SIZE);
  std::optional<std::string> hash = salted != nullptr ? password_hash(password, salted) : std::nullopt;
  if (!hash) throw_errno("cannot compute a bcrypt hash", "libxcrypt");
  return hash->replace(0, 4, "$2a$");
}

}  // namespace inlay::crypto
