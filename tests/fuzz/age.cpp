// An input is an EncryptedInput, whose text is tried as a file with `<<spans>>` to seal, and as the first stanzas of an
// authentic header. The whole input is also tried as an identity and as a recipient, bare and in base64.

#include "secrets/age/age.h"

#include "crypto/crypto.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "fuzz/encrypted.h"
#include "fuzz/targets.h"
#include "secrets/age/payload.h"

namespace inlay::fuzz {
namespace {

namespace age = secrets::age;

constexpr std::string_view kFileKey = "sixteen byte key";

std::string message_after(const std::string& stanzas) {
  static const age::Stanza own = age::wrap(kFileKey, age_recipient());
  std::string message =
      fmt::format("age-encryption.org/v1\n{}-> X25519 {}\n{}\n---", stanzas, own.arguments[0], age::encode(own.body));
  const std::string mac = crypto::hmac(crypto::Hash::kSha256, crypto::hkdf_sha256(kFileKey, "", "header"), message);
  message += " " + age::encode(mac) + "\n";
  secrets::ByteStream plaintext("plaintext");
  age::seal_payload(kFileKey, plaintext, [&](std::string_view piece) { message += piece; });
  return message;
}

void try_identities(const std::string& text) {
  may_refuse([&] {
    for (const age::AgeIdentity& identity : age::parse_identities(text)) {
      if (identity.unwrap) identity.unwrap(age::wrap(kFileKey, identity.recipient));
    }
  });
}

void try_as_key(const std::string& input) {
  const std::string base64 = crypto::to_base64(input);
  try_identities(input);
  if (input.starts_with("openssh-key")) {
    try_identities(fmt::format("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", "OPENSSH PRIVATE KEY", base64));
  }
  for (const std::string& recipient : {input, "ssh-ed25519 " + base64, "ssh-rsa " + base64}) {
    may_refuse([&] { age::wrap(kFileKey, recipient); });
  }
}

}  // namespace

void read_age(const std::string& input) {
  const EncryptedInput parts(input);
  const auto keyring = secrets::make_keyring(key_settings());
  secrets::Keyring& keys = *keyring;
  const secrets::EncryptionTarget target{.recipients = {age_recipient()}, .armor = secrets::Armor::kText};
  const secrets::FileContext context{parts.name, keys, target};
  const auto seal = [&](std::string_view text) { return secrets::encrypt(text, secrets::Format::kAge, context); };
  try_commands(with_spans_sealed(parts.text, seal), parts, context);

  const std::string message = message_after(parts.text);
  may_refuse([&] { expect(secrets::open_message(message, keys).plaintext == "plaintext", "a payload is unchanged"); });
  try_as_key(input);
}

}  // namespace inlay::fuzz
