#include "crypto/rsa_decrypt.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <memory>

#include "base/error.h"
#include "crypto/bytes.h"

namespace inlay::crypto {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

Key read_key(std::string_view pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(BIO_new_mem_buf(bytes_of(pem), static_cast<int>(pem.size())),
                                                        BIO_free);
  // Without a callback, OpenSSL would ask for a passphrase on the terminal.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Key key(PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  ERR_clear_error();
  if (!key || EVP_PKEY_is_a(key.get(), "RSA") == 0) {
    throw Error({.summary = "not an RSA private key",
                 .hint = "give it as PEM with no passphrase; `ssh-keygen -p -m PEM` converts an OpenSSH key"});
  }
  return key;
}

}  // namespace

std::string rsa_decrypt(std::string_view ciphertext, std::string_view private_key) {
  const Key key = read_key(private_key);
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(EVP_PKEY_CTX_new(key.get(), nullptr),
                                                                            EVP_PKEY_CTX_free);
  std::string plaintext(static_cast<size_t>(EVP_PKEY_get_size(key.get())), '\0');
  size_t size = plaintext.size();
  const bool ready = context && EVP_PKEY_decrypt_init(context.get()) > 0;
  // From 3.2 on, OpenSSL answers a wrong key with made-up plaintext unless told not to. Before that, this call fails.
  if (ready) EVP_PKEY_CTX_ctrl_str(context.get(), "rsa_pkcs1_implicit_rejection", "0");
  const bool opened = ready && EVP_PKEY_decrypt(context.get(), buffer_of(plaintext), &size, bytes_of(ciphertext),
                                                ciphertext.size()) > 0;
  ERR_clear_error();
  if (!opened) {
    throw Error({.summary = "the key does not decrypt this ciphertext",
                 .hint = "check that it was encrypted for this key, with PKCS #1 v1.5 padding"});
  }
  plaintext.resize(size);
  return plaintext;
}

}  // namespace inlay::crypto
