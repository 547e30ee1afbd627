#pragma once
#include <string>
#include <string_view>

namespace inlay::crypto {

/// PKCS #1 v1.5. `private_key` is PEM with no passphrase. An error quotes neither argument.
std::string rsa_decrypt(std::string_view ciphertext, std::string_view private_key);

}  // namespace inlay::crypto
