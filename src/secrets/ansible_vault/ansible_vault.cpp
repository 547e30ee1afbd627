#include "secrets/ansible_vault/ansible_vault.h"

#include <algorithm>

#include "base/strings.h"
#include "base/wide_text.h"
#include "crypto/crypto.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "secrets/cipher/cipher.h"
#include "secrets/keys/ansible_settings.h"
#include "secrets/keys/keys.h"

namespace inlay::secrets {
namespace {

constexpr size_t kBlockBytes = 16;
/// This leaves room for 100 MB of plaintext.
constexpr size_t kMostVaultBytes = size_t{400} << 20;

struct Message {
  std::string id;
  std::string salt;
  std::string mac;
  std::string ciphertext;
};

class DerivedKeys {
 public:
  DerivedKeys(std::string_view password, std::string_view salt)
      : bytes_(crypto::pbkdf2_sha256(password, salt, 10'000, 80)) {}

  std::string crypt(std::string text) const {
    return crypto::aes_ctr(bytes_.substr(0, 32), bytes_.substr(64), std::move(text));
  }
  std::string mac(std::string_view ciphertext) const {
    return crypto::hmac(crypto::Hash::kSha256, bytes_.substr(32, 32), ciphertext);
  }

 private:
  std::string bytes_;
};

std::string unhex(std::string_view text) {
  std::optional<std::string> bytes = crypto::from_hex(text);
  if (!bytes) throw_damaged("its ansible-vault body is not hexadecimal");
  return *std::move(bytes);
}

/// YAML's folded style turns the first line's end into a space.
size_t header_size(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  return trim(text.substr(line.size())).empty() ? std::min(line.find(' '), line.size()) : line.size();
}

Message parse(std::string_view text) {
  const size_t body_start = header_size(text);
  const std::vector<std::string_view> fields = split(trim(text.substr(0, body_start)), ";");
  if (fields.size() < 3 || trim(fields[2]) != "AES256")
    throw_damaged_text(text, "its first line does not name the cipher AES256");
  refuse_comment_in(text.substr(body_start));
  const std::string body = unhex(text.substr(body_start));
  const std::vector<std::string_view> parts = split(body, "\n");
  if (parts.size() != 3) throw_damaged("its ansible-vault body lacks the salt, the HMAC or the ciphertext");
  return {vault_id_of(text), unhex(parts[0]), unhex(parts[1]), unhex(parts[2])};
}

std::optional<std::string> open_with(const Message& message, std::string_view password) {
  const DerivedKeys keys(password, message.salt);
  if (!crypto::equal_in_constant_time(keys.mac(message.ciphertext), message.mac)) return std::nullopt;
  std::string padded = keys.crypt(message.ciphertext);
  const size_t padding = padded.empty() ? 0 : static_cast<unsigned char>(padded.back());
  if (padding == 0 || padding > std::min(kBlockBytes, padded.size())) throw_damaged("its padding is wrong");
  padded.resize(padded.size() - padding);
  return padded;
}

bool recognises(std::string_view bytes) { return text_start(bytes).starts_with(kAnsibleVaultMagic); }

void check_layout(std::string_view text) { parse(text_start(text)); }

Opened open(std::string_view text, Keyring& keys) {
  const Message message = parse(text_start(text));
  KeyAttempts attempts;
  for (LazyKey* key : keys.passwords_for(message.id)) {
    const std::string* loaded = attempts.load(*key);
    if (loaded == nullptr) continue;
    // To Ansible a byte-order mark is part of the password, but the password file may have gained it since.
    std::string_view password = *loaded;
    std::optional<std::string> plaintext = open_with(message, password);
    if (!plaintext && password.starts_with(kByteOrderMark)) {
      password = text_start(password);
      plaintext = open_with(message, password);
    }
    if (plaintext) return {*std::move(plaintext), {.password = {message.id, std::string(password)}}};
    const std::optional<WideText> wide = as_wide_text(*loaded);
    attempts.note(key->origin(), wide ? fmt::format("wrong password: it is saved as {}", wide->encoding)
                                      : "wrong password, or the data was changed or cut short");
  }
  attempts.give_up(fmt::format("ansible-vault data with the vault id \"{}\"{}", message.id,
                               keys.ansible().ids_must_match ? " (vault_id_match is on)" : ""),
                   "give its password with -vault-password-file, -vault-id or -ask-vault-pass, or in a key block");
}

std::string header(std::string_view id) {
  if (id == kDefaultVaultId) return fmt::format("{}1.1;AES256\n", kAnsibleVaultMagic);
  if (id.find_first_of(";\r\n") != std::string::npos) {
    throw Error({.summary = "a vault id cannot hold a semicolon or a line end", .hint = "choose another id"});
  }
  return fmt::format("{}1.2;AES256;{}\n", kAnsibleVaultMagic, id);
}

std::string seal(std::string_view plaintext, const Sealing& sealing, Keyring& keys) {
  require_vault_size(plaintext.size());
  const std::string salt = keys.ansible().encrypt_salt.value_or(crypto::random_bytes(32));
  return seal_ansible_vault(plaintext, {sealing.password.id, sealing.password.text, salt});
}

}  // namespace

void require_vault_size(size_t plaintext_bytes) {
  // The body is hex of hex, with a salt and a MAC, in lines of 80.
  const size_t body = 4 * (plaintext_bytes + 2 * 32 + 1);
  require_readable_size(body + body / 80, kMostVaultBytes);
}

std::string vault_id_of(std::string_view message) {
  const std::string_view text = text_start(message);
  const std::vector<std::string_view> fields = split(text.substr(0, header_size(text)), ";");
  return std::string(fields.size() > 3 ? trim(fields[3]) : kDefaultVaultId);
}

std::string seal_ansible_vault(std::string_view plaintext, const VaultRecipe& recipe) {
  const DerivedKeys derived(recipe.password, recipe.salt);
  const size_t padding = kBlockBytes - plaintext.size() % kBlockBytes;
  const std::string ciphertext = derived.crypt(std::string(plaintext).append(padding, static_cast<char>(padding)));
  std::string body = crypto::to_hex(recipe.salt) + '\n' + crypto::to_hex(derived.mac(ciphertext)) + '\n';
  body = crypto::to_hex(body.append(crypto::to_hex(ciphertext)));
  return header(recipe.id) + wrap_lines(body, 80);
}

std::optional<std::string> open_ansible_vault(std::string_view message, std::string_view password) {
  return open_with(parse(text_start(message)), password);
}

constinit const Cipher kAnsibleVault = {Format::kAnsibleVault, kMostVaultBytes, recognises, check_layout, open, seal};

}  // namespace inlay::secrets
