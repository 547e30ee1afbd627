#include "secrets/unchanged.h"

#include <algorithm>

#include "secrets/age.h"
#include "secrets/ansible_vault.h"
#include "secrets/sops_syntax.h"

namespace inlay::secrets {
namespace {

bool is_proved(Keyring& keys, FunctionRef<bool()> compare) {
  const Override quiet = keys.limit_asking(Asking::kNever);
  try {
    return compare();
  } catch (const Error&) {
    return false;
  }
}

/// An age header names no X25519 key, so each of those needs its identity at hand.
bool is_for_exactly(const std::vector<age::Stanza>& header, const std::vector<std::string>& recipients, Keyring& keys) {
  std::vector<std::string> missing = recipients;
  for (const age::Stanza& stanza : header) {
    const std::string owner = age::recipient_at_hand(stanza, keys);
    const auto is_its_own = [&](const std::string& recipient) {
      return owner == recipient || age::is_addressed(stanza, recipient) == age::Addressed::kYes;
    };
    if (std::ranges::none_of(recipients, is_its_own)) return false;
    std::erase_if(missing, is_its_own);
  }
  return missing.empty();
}

}  // namespace

bool is_same_message(std::string_view old, std::string_view message, const Sealing& sealing, Keyring& keys) {
  const Lock& lock = sealing.lock;
  return cipher_of(old) == cipher_of(message) && is_proved(keys, [&] {
           const Readers before = readers_of_message(old);
           const Readers now = readers_of_message(message);
           if (before.passwords != now.passwords || before.key_ids != now.key_ids) return false;
           if (lock.format == Format::kAnsibleVault)
             return open_ansible_vault(old, lock.password.text) == sealing.plaintext;
           if (!before.age_headers.empty() && !is_for_exactly(before.age_headers[0], lock.recipients, keys))
             return false;
           const Opened opened = open_message(old, keys);
           return opened.plaintext == sealing.plaintext && opened.lock.armor == lock.armor &&
                  opened.lock.passphrase == lock.passphrase && (lock.format == Format::kAge || !opened.lock.partial);
         });
}

bool is_same_sops_file(std::string_view old, const sops::NewFile& file, const FileContext& context) {
  return sops::recognises(old) && is_proved(context.keys, [&] {
           sops::SopsFile before(std::string(old), context);
           sops::SopsFile now(file.bytes, context, file.data_key);
           return before.syntax() == now.syntax() && before.readers().key_ids == now.readers().key_ids &&
                  sops::key_change(before.policy(), now.policy(), context.keys) == sops::KeyChange::kNone &&
                  before.plaintext() == now.plaintext();
         });
}

}  // namespace inlay::secrets
