#pragma once
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include <memory>

#include "base/error.h"
#include "base/shared_library.h"

/// Access to OpenSSL, for the files of this folder alone.
namespace inlay::crypto {

/// The functions of libcrypto. The library is loaded on first use, since loading it would be a third of the time of a
/// command that has no need of it.
class OpenSsl {
  SharedLibrary library_{"libcrypto.so.3", "install OpenSSL 3: on Debian, the package libssl3"};

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member
#define INLAY_OPENSSL_FUNCTION(name) decltype(&::name) name = library_.function<decltype(::name)>(#name)
  INLAY_OPENSSL_FUNCTION(BIO_free_all);
  INLAY_OPENSSL_FUNCTION(BIO_new_mem_buf);
  INLAY_OPENSSL_FUNCTION(BN_CTX_free);
  INLAY_OPENSSL_FUNCTION(BN_CTX_new);
  INLAY_OPENSSL_FUNCTION(BN_add_word);
  INLAY_OPENSSL_FUNCTION(BN_bin2bn);
  INLAY_OPENSSL_FUNCTION(BN_bn2bin);
  INLAY_OPENSSL_FUNCTION(BN_bn2lebinpad);
  INLAY_OPENSSL_FUNCTION(BN_clear_bit);
  INLAY_OPENSSL_FUNCTION(BN_clear_free);
  INLAY_OPENSSL_FUNCTION(BN_mod_inverse);
  INLAY_OPENSSL_FUNCTION(BN_mod_mul);
  INLAY_OPENSSL_FUNCTION(BN_mod_sub);
  INLAY_OPENSSL_FUNCTION(BN_num_bits);
  INLAY_OPENSSL_FUNCTION(BN_value_one);
  INLAY_OPENSSL_FUNCTION(ERR_clear_error);
  INLAY_OPENSSL_FUNCTION(EVP_CIPHER_CTX_ctrl);
  INLAY_OPENSSL_FUNCTION(EVP_CIPHER_CTX_free);
  INLAY_OPENSSL_FUNCTION(EVP_CIPHER_CTX_new);
  INLAY_OPENSSL_FUNCTION(EVP_CIPHER_fetch);
  INLAY_OPENSSL_FUNCTION(EVP_CipherFinal_ex);
  INLAY_OPENSSL_FUNCTION(EVP_CipherInit_ex2);
  INLAY_OPENSSL_FUNCTION(EVP_CipherUpdate);
  INLAY_OPENSSL_FUNCTION(EVP_PBE_scrypt);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_CTX_ctrl_str);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_CTX_free);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_CTX_new);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_CTX_new_from_name);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_decrypt);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_decrypt_init_ex);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_encrypt);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_encrypt_init_ex);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_free);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_fromdata);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_fromdata_init);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_get_bn_param);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_get_octet_string_param);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_get_size);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_is_a);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_sign);
  INLAY_OPENSSL_FUNCTION(EVP_PKEY_sign_init);
  INLAY_OPENSSL_FUNCTION(OSSL_PARAM_BLD_free);
  INLAY_OPENSSL_FUNCTION(OSSL_PARAM_BLD_new);
  INLAY_OPENSSL_FUNCTION(OSSL_PARAM_BLD_push_BN);
  INLAY_OPENSSL_FUNCTION(OSSL_PARAM_BLD_to_param);
  INLAY_OPENSSL_FUNCTION(OSSL_PARAM_free);
  INLAY_OPENSSL_FUNCTION(PEM_read_bio_PrivateKey);
#undef INLAY_OPENSSL_FUNCTION
};

/// Throws when the library is not installed.
inline const OpenSsl& openssl() {
  static const OpenSsl loaded;
  return loaded;
}

template <typename T>
using OpenSslPtr = std::unique_ptr<T, void (*)(T*)>;

/// Checks the result of a call that no input can make fail.
inline void expect_success(int result) {
  if (result > 0) return;
  throw Error({.summary = "OpenSSL refused an operation",
               .hint = "check the free memory, and that OpenSSL's configuration allows the algorithm",
               .cause = Cause::kUnavailable});
}

template <typename T>
OpenSslPtr<T> own(T* made, void (*release)(T*)) {
  expect_success(made != nullptr ? 1 : 0);
  return OpenSslPtr<T>(made, release);
}

}  // namespace inlay::crypto
