// An input is an EncryptedInput. Its text is tried as a file with `<<spans>>` to seal, and as a padded plaintext.

#include "secrets/ansible_vault/ansible_vault.h"

#include "crypto/crypto.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "fuzz/encrypted.h"
#include "fuzz/targets.h"

namespace inlay::fuzz {
namespace {

/// An authentic message, whether or not `padded` ends in padding.
std::string message_around(const std::string& padded) {
  static const std::string keys = crypto::pbkdf2_sha256(kPassword, "salt", 10'000, 80);
  const std::string ciphertext = crypto::aes_ctr(keys.substr(0, 32), keys.substr(64), padded);
  const std::string mac = crypto::hmac(crypto::Hash::kSha256, keys.substr(32, 32), ciphertext);
  return "$ANSIBLE_VAULT;1.1;AES256\n" +
         crypto::to_hex(crypto::to_hex("salt") + "\n" + crypto::to_hex(mac) + "\n" + crypto::to_hex(ciphertext));
}

}  // namespace

void read_ansible_vault(const std::string& input) {
  const EncryptedInput parts(input);
  const auto keyring = secrets::make_keyring(key_settings());
  secrets::Keyring& keys = *keyring;
  const secrets::EncryptionTarget target{.password = secrets::VaultPassword{"other", kPassword}};
  const secrets::FileContext context{parts.name, keys, target};
  const auto seal = [](std::string_view text) {
    return secrets::seal_ansible_vault(text, {"default", kPassword, "s"});
  };
  try_commands(with_spans_sealed(parts.text, seal), parts, context);
  try_commands(message_around(parts.text), parts, context);
}

}  // namespace inlay::fuzz
