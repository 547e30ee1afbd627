#include "crypto/digest.h"

#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>

#include "crypto/bytes.h"
#include "crypto/wipe.h"

// nettle, because it needs no start-up: OpenSSL's first digest loads its configuration and providers.
namespace inlay::crypto {
namespace {

/// Large enough for the state of every `Hash`.
using State = sha512_ctx;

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
    State state;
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
    State outer;
    State inner;
    State state;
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

}  // namespace inlay::crypto
