#include "crypto/public_key.h"

#include <nettle/curve25519.h>
#include <nettle/eddsa.h>
#include <openssl/core_names.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/memory.h"
#include "crypto/openssl.h"

namespace inlay::crypto {
namespace {

constexpr size_t kPointBytes = 32;

OpenSslPtr<BIGNUM> number(std::string_view big_endian) {
  return own(openssl().BN_bin2bn(bytes_of(big_endian), static_cast<int>(big_endian.size()), nullptr),
             openssl().BN_clear_free);
}

OpenSslPtr<EVP_PKEY> import_rsa(const RsaKey& key) {
  const bool is_private = !key.private_exponent.empty();
  const auto n = number(key.modulus);
  const auto e = number(key.public_exponent);
  const auto d = number(key.private_exponent);
  const auto builder = own(openssl().OSSL_PARAM_BLD_new(), openssl().OSSL_PARAM_BLD_free);
  expect_success(openssl().OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, n.get()));
  expect_success(openssl().OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, e.get()));
  if (is_private) expect_success(openssl().OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_D, d.get()));
  const auto parameters = own(openssl().OSSL_PARAM_BLD_to_param(builder.get()), openssl().OSSL_PARAM_free);

  const auto context = own(openssl().EVP_PKEY_CTX_new_from_name(nullptr, "RSA", nullptr), openssl().EVP_PKEY_CTX_free);
  expect_success(openssl().EVP_PKEY_fromdata_init(context.get()));
  EVP_PKEY* made = nullptr;
  openssl().EVP_PKEY_fromdata(context.get(), &made, is_private ? EVP_PKEY_KEYPAIR : EVP_PKEY_PUBLIC_KEY,
                              parameters.get());
  return own(made, openssl().EVP_PKEY_free);
}

enum class RsaStep { kEncrypt, kDecrypt };

/// Without a `label` the padding is that of PKCS #1 v1.5, and with one it is OAEP with SHA-256.
std::optional<std::string> run_rsa(RsaStep step, EVP_PKEY* key, std::optional<std::string_view> label,
                                   std::string_view input) {
  const auto start =
      step == RsaStep::kEncrypt ? openssl().EVP_PKEY_encrypt_init_ex : openssl().EVP_PKEY_decrypt_init_ex;
  const auto run = step == RsaStep::kEncrypt ? openssl().EVP_PKEY_encrypt : openssl().EVP_PKEY_decrypt;
  return with_wiped_stack([&]() -> std::optional<std::string> {
    const auto context = own(openssl().EVP_PKEY_CTX_new(key, nullptr), openssl().EVP_PKEY_CTX_free);
    expect_success(start(context.get(), nullptr));
    // From 3.2 on, OpenSSL answers a wrong key with made-up plaintext unless told not to. Before that, this call fails.
    if (!label) openssl().EVP_PKEY_CTX_ctrl_str(context.get(), "rsa_pkcs1_implicit_rejection", "0");
    if (label) {
      expect_success(openssl().EVP_PKEY_CTX_ctrl_str(context.get(), "rsa_padding_mode", "oaep"));
      expect_success(openssl().EVP_PKEY_CTX_ctrl_str(context.get(), "rsa_oaep_md", "SHA256"));
      expect_success(openssl().EVP_PKEY_CTX_ctrl_str(context.get(), "rsa_oaep_label", to_hex(*label).c_str()));
    }
    std::string output(static_cast<size_t>(openssl().EVP_PKEY_get_size(key)), '\0');
    size_t size = output.size();
    const int result = run(context.get(), buffer_of(output), &size, bytes_of(input), input.size());
    openssl().ERR_clear_error();
    return result > 0 ? std::optional(output.substr(0, size)) : std::nullopt;
  });
}

std::string number_of(const EVP_PKEY* key, const char* name) {
  BIGNUM* made = nullptr;
  openssl().EVP_PKEY_get_bn_param(key, name, &made);
  const auto value = own(made, openssl().BN_clear_free);
  std::string bytes(static_cast<size_t>((openssl().BN_num_bits(value.get()) + 7) / 8), '\0');
  openssl().BN_bn2bin(value.get(), buffer_of(bytes));
  return bytes;
}

std::string bytes_named(const EVP_PKEY* key, const char* name) {
  std::string bytes(kPointBytes, '\0');
  expect_success(openssl().EVP_PKEY_get_octet_string_param(key, name, buffer_of(bytes), bytes.size(), nullptr));
  return bytes;
}

/// nettle's curves keep a copy of the scalar in memory that they get from GMP, and do not wipe it.
template <typename Work>
auto with_wiped_numbers(const Work& work) {
  static std::once_flag is_set;
  std::call_once(is_set, [] {
    mp_set_memory_functions(nullptr, nullptr, [](void* block, size_t size) {
      ::explicit_bzero(block, size);
      std::free(block);  // NOLINT(cppcoreguidelines-no-malloc): GMP calls malloc
    });
  });
  return with_wiped_stack(work);
}

/// Gives null for a text that is no private key, or whose key has a passphrase.
OpenSslPtr<EVP_PKEY> read_pem_key(std::string_view pem) {
  const auto input =
      own(openssl().BIO_new_mem_buf(bytes_of(pem), static_cast<int>(pem.size())), openssl().BIO_free_all);
  // Without a callback, OpenSSL would ask on the terminal.
  pem_password_cb* const no_passphrase = [](char*, int, int, void*) { return -1; };
  OpenSslPtr<EVP_PKEY> key(openssl().PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr),
                           openssl().EVP_PKEY_free);
  openssl().ERR_clear_error();
  return key;
}

}  // namespace

std::optional<std::string> x25519(std::string_view scalar, std::string_view point) {
  if (point.size() != kPointBytes) return std::nullopt;
  return with_wiped_numbers([&]() -> std::optional<std::string> {
    const std::string zero(kPointBytes, '\0');
    std::string shared = zero;
    curve25519_mul(buffer_of(shared), sized(scalar, kPointBytes), bytes_of(point));
    if (equal_in_constant_time(shared, zero)) return std::nullopt;
    return shared;
  });
}

std::string x25519_public(std::string_view scalar) {
  return with_wiped_numbers([&] {
    std::string point(kPointBytes, '\0');
    curve25519_mul_g(buffer_of(point), sized(scalar, kPointBytes));
    return point;
  });
}

std::optional<std::string> ed25519_sign(const Ed25519Key& key, std::string_view message) {
  if (key.seed.size() != kPointBytes) return std::nullopt;
  return with_wiped_numbers([&]() -> std::optional<std::string> {
    std::string public_key(kPointBytes, '\0');
    ed25519_sha512_public_key(buffer_of(public_key), bytes_of(key.seed));
    if (public_key != key.public_key) return std::nullopt;
    std::string signature(ED25519_SIGNATURE_SIZE, '\0');
    ed25519_sha512_sign(bytes_of(public_key), bytes_of(key.seed), message.size(), bytes_of(message),
                        buffer_of(signature));
    return signature;
  });
}

std::optional<std::string> x25519_from_ed25519(std::string_view public_key) {
  if (public_key.size() != kPointBytes) return std::nullopt;
  // RFC 7748, section 4.1: u = (1 + y) / (1 - y), modulo 2^255 - 19. The top bit of the key is the sign of x.
  const auto prime = number("\x7F" + std::string(30, '\xFF') + "\xED");
  const auto y = number(std::string(public_key.rbegin(), public_key.rend()));
  openssl().BN_clear_bit(y.get(), 255);
  const auto scratch = own(openssl().BN_CTX_new(), openssl().BN_CTX_free);
  const auto u = number("");
  expect_success(openssl().BN_mod_sub(u.get(), openssl().BN_value_one(), y.get(), prime.get(), scratch.get()));
  if (openssl().BN_mod_inverse(u.get(), u.get(), prime.get(), scratch.get()) == nullptr) return std::nullopt;
  expect_success(openssl().BN_add_word(y.get(), 1));
  expect_success(openssl().BN_mod_mul(u.get(), u.get(), y.get(), prime.get(), scratch.get()));
  std::string point(kPointBytes, '\0');
  expect_success(openssl().BN_bn2lebinpad(u.get(), buffer_of(point), kPointBytes));
  return point;
}

std::string rsa_encrypt(const RsaKey& key, std::string_view label, std::string_view plaintext) {
  std::optional<std::string> ciphertext = run_rsa(RsaStep::kEncrypt, import_rsa(key).get(), label, plaintext);
  expect_success(ciphertext ? 1 : 0);
  return *std::move(ciphertext);
}

std::optional<std::string> rsa_decrypt(const RsaKey& key, std::string_view label, std::string_view ciphertext) {
  return run_rsa(RsaStep::kDecrypt, import_rsa(key).get(), label, ciphertext);
}

std::string rsa_decrypt_pkcs1(std::string_view pem, std::string_view ciphertext) {
  const auto key = read_pem_key(pem);
  if (!key || openssl().EVP_PKEY_is_a(key.get(), "RSA") == 0) {
    throw Error({.summary = "not an RSA private key",
                 .hint = "give it as PEM with no passphrase; `ssh-keygen -p -m PEM` converts an OpenSSH key"});
  }
  if (auto plaintext = run_rsa(RsaStep::kDecrypt, key.get(), std::nullopt, ciphertext)) return *std::move(plaintext);
  throw Error({.summary = "the key does not decrypt this ciphertext",
               .hint = "check that it was encrypted for this key, with PKCS #1 v1.5 padding"});
}

std::optional<std::string> rsa_sign_pkcs1(std::string_view pem, std::string_view message) {
  const auto key = read_pem_key(pem);
  if (!key || openssl().EVP_PKEY_is_a(key.get(), "RSA") == 0) return std::nullopt;
  const std::string hash = digest(Hash::kSha256, message);
  return with_wiped_stack([&] {
    const auto context = own(openssl().EVP_PKEY_CTX_new(key.get(), nullptr), openssl().EVP_PKEY_CTX_free);
    expect_success(openssl().EVP_PKEY_sign_init(context.get()));
    expect_success(openssl().EVP_PKEY_CTX_ctrl_str(context.get(), "digest", "SHA256"));
    std::string signature(static_cast<size_t>(openssl().EVP_PKEY_get_size(key.get())), '\0');
    size_t size = signature.size();
    expect_success(openssl().EVP_PKEY_sign(context.get(), buffer_of(signature), &size, bytes_of(hash), hash.size()));
    return signature;
  });
}

std::optional<PrivateKey> parse_pem_private_key(std::string_view pem) {
  const auto key = read_pem_key(pem);
  if (key && openssl().EVP_PKEY_is_a(key.get(), "RSA") != 0) {
    return RsaKey{number_of(key.get(), OSSL_PKEY_PARAM_RSA_N), number_of(key.get(), OSSL_PKEY_PARAM_RSA_E),
                  number_of(key.get(), OSSL_PKEY_PARAM_RSA_D)};
  }
  if (key && openssl().EVP_PKEY_is_a(key.get(), "ED25519") != 0) {
    return Ed25519Key{bytes_named(key.get(), OSSL_PKEY_PARAM_PRIV_KEY),
                      bytes_named(key.get(), OSSL_PKEY_PARAM_PUB_KEY)};
  }
  return std::nullopt;
}

}  // namespace inlay::crypto
