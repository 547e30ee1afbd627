#include "crypto/crypto.h"

#include <nettle/chacha-poly1305.h>
#include <nettle/ctr.h>
#include <nettle/gcm.h>
#include <nettle/hkdf.h>
#include <nettle/hmac.h>
#include <nettle/nettle-meta.h>
#include <nettle/pbkdf2.h>

#include "crypto/digest.h"
#include "crypto/memory.h"
#include "crypto/openssl.h"

namespace inlay::crypto {
namespace {

void start_gcm(gcm_aes256_ctx& state, std::string_view key, std::string_view iv, std::string_view additional) {
  gcm_aes256_set_key(&state, sized(key, kKeyBytes));
  gcm_aes256_set_iv(&state, iv.size(), bytes_of(iv));
  gcm_aes256_update(&state, additional.size(), bytes_of(additional));
}

enum class Direction { kOpen = 0, kSeal = 1 };

/// OpenSSL's vector code for ChaCha20-Poly1305 is several times quicker than nettle's, but takes milliseconds to load.
/// So it gets only the full chunks of an age file.
constexpr size_t kLeastForOpenSsl = size_t{64} << 10U;

/// Gives the tag.
std::string run_nettle_chacha(Direction direction, std::string_view key, std::string_view nonce, std::string_view bytes,
                              char* out) {
  return with_wiped_stack([&] {
    chacha_poly1305_ctx state;
    chacha_poly1305_set_key(&state, sized(key, kKeyBytes));
    chacha_poly1305_set_nonce(&state, sized(nonce, CHACHA_POLY1305_NONCE_SIZE));
    const auto run = direction == Direction::kSeal ? chacha_poly1305_encrypt : chacha_poly1305_decrypt;
    run(&state, bytes.size(), reinterpret_cast<unsigned char*>(out), bytes_of(bytes));
    std::string tag(kTagBytes, '\0');
    chacha_poly1305_digest(&state, tag.size(), buffer_of(tag));
    return tag;
  });
}

/// The tag is left to the caller.
OpenSslPtr<EVP_CIPHER_CTX> run_openssl_chacha(Direction direction, std::string_view key, std::string_view nonce,
                                              std::string_view bytes, char* out) {
  return with_wiped_stack([&] {
    static const EVP_CIPHER* const cipher = openssl().EVP_CIPHER_fetch(nullptr, "ChaCha20-Poly1305", nullptr);
    OpenSslPtr<EVP_CIPHER_CTX> state = own(openssl().EVP_CIPHER_CTX_new(), openssl().EVP_CIPHER_CTX_free);
    expect_success(openssl().EVP_CipherInit_ex2(state.get(), cipher, sized(key, kKeyBytes),
                                                sized(nonce, CHACHA_POLY1305_NONCE_SIZE), static_cast<int>(direction),
                                                nullptr));
    int written = 0;
    expect_success(openssl().EVP_CipherUpdate(state.get(), reinterpret_cast<unsigned char*>(out), &written,
                                              bytes_of(bytes), static_cast<int>(bytes.size())));
    return state;
  });
}

int finish(EVP_CIPHER_CTX* state) {
  unsigned char unused = 0;
  int written = 0;
  return openssl().EVP_CipherFinal_ex(state, &unused, &written);
}

}  // namespace

std::string aes_ctr(std::string_view key, std::string_view counter, std::string bytes) {
  return with_wiped_stack([&] {
    aes256_ctx state;
    aes256_set_encrypt_key(&state, sized(key, kKeyBytes));
    std::basic_string<unsigned char> block(sized(counter, AES_BLOCK_SIZE), AES_BLOCK_SIZE);
    ctr_crypt(&state, nettle_aes256.encrypt, block.size(), block.data(), bytes.size(), buffer_of(bytes),
              buffer_of(bytes));
    return std::move(bytes);
  });
}

std::string aes_gcm_seal(std::string_view key, std::string_view iv, std::string_view additional,
                         std::string_view plaintext) {
  return with_wiped_stack([&] {
    gcm_aes256_ctx state;
    start_gcm(state, key, iv, additional);
    std::string sealed(plaintext.size() + kTagBytes, '\0');
    gcm_aes256_encrypt(&state, plaintext.size(), buffer_of(sealed), bytes_of(plaintext));
    gcm_aes256_digest(&state, kTagBytes, buffer_of(sealed) + plaintext.size());
    return sealed;
  });
}

std::optional<std::string> aes_gcm_open(std::string_view key, std::string_view iv, std::string_view additional,
                                        std::string_view sealed) {
  return with_wiped_stack([&]() -> std::optional<std::string> {
    if (sealed.size() < kTagBytes || iv.empty()) return std::nullopt;
    gcm_aes256_ctx state;
    start_gcm(state, key, iv, additional);
    std::string plaintext(sealed.size() - kTagBytes, '\0');
    gcm_aes256_decrypt(&state, plaintext.size(), buffer_of(plaintext), bytes_of(sealed));
    std::string tag(kTagBytes, '\0');
    gcm_aes256_digest(&state, tag.size(), buffer_of(tag));
    if (!equal_in_constant_time(tag, sealed.substr(plaintext.size()))) return std::nullopt;
    return plaintext;
  });
}

void chacha_seal(std::string_view key, std::string_view nonce, std::string_view plaintext, char* out) {
  if (plaintext.size() < kLeastForOpenSsl) {
    run_nettle_chacha(Direction::kSeal, key, nonce, plaintext, out).copy(out + plaintext.size(), kTagBytes);
    return;
  }
  const auto state = run_openssl_chacha(Direction::kSeal, key, nonce, plaintext, out);
  expect_success(finish(state.get()));
  expect_success(openssl().EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_AEAD_GET_TAG, kTagBytes, out + plaintext.size()));
}

bool chacha_open(std::string_view key, std::string_view nonce, std::string_view sealed, char* out) {
  if (sealed.size() < kTagBytes) return false;
  const size_t size = sealed.size() - kTagBytes;
  std::string tag(sealed.substr(size));
  if (size < kLeastForOpenSsl)
    return equal_in_constant_time(tag, run_nettle_chacha(Direction::kOpen, key, nonce, sealed.substr(0, size), out));
  const auto state = run_openssl_chacha(Direction::kOpen, key, nonce, sealed.substr(0, size), out);
  expect_success(openssl().EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag.data()));
  return finish(state.get()) > 0;
}

std::string pbkdf2_sha256(std::string_view password, std::string_view salt, unsigned rounds, size_t size) {
  return with_wiped_stack([&] {
    std::string key(size, '\0');
    pbkdf2_hmac_sha256(password.size(), bytes_of(password), rounds, salt.size(), bytes_of(salt), size, buffer_of(key));
    return key;
  });
}

std::string hkdf_sha256(std::string_view secret, std::string_view salt, std::string_view info) {
  return with_wiped_stack([&] {
    auto* const update = reinterpret_cast<nettle_hash_update_func*>(hmac_sha256_update);
    auto* const finish_mac = reinterpret_cast<nettle_hash_digest_func*>(hmac_sha256_digest);
    hmac_sha256_ctx state;
    std::string key(SHA256_DIGEST_SIZE, '\0');
    hmac_sha256_set_key(&state, salt.size(), bytes_of(salt));
    hkdf_extract(&state, update, finish_mac, key.size(), secret.size(), bytes_of(secret), buffer_of(key));
    hmac_sha256_set_key(&state, key.size(), bytes_of(key));
    hkdf_expand(&state, update, finish_mac, key.size(), info.size(), bytes_of(info), key.size(), buffer_of(key));
    return key;
  });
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
