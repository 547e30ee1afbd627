#include "secrets/target.h"

#include <algorithm>

#include "secrets/ansible_vault.h"
#include "secrets/gpg_keys.h"
#include "secrets/readers.h"
#include "secrets/sops_policy.h"

namespace inlay::secrets {
namespace {

std::vector<std::string> recipients_for(Format format, std::vector<std::string> recipients) {
  std::erase_if(recipients, [&](const std::string& recipient) { return format_for({recipient}) != format; });
  return recipients;
}

}  // namespace

std::optional<std::string> first_non_recipient(const std::vector<std::string>& lines, const Keyring& keys) {
  const std::vector<std::string> for_gpg = recipients_for(Format::kOpenPgp, lines);
  return for_gpg.empty() ? std::nullopt : openpgp::first_unknown(for_gpg, keys);
}

Format format_for(const std::vector<std::string>& recipients) {
  const auto all_are = [&](std::string_view kind) {
    return std::ranges::all_of(recipients,
                               [&](const std::string& one) { return sops::kind_of_recipient(one) == kind; });
  };
  if (all_are(sops::kAgeKind)) return Format::kAge;
  return all_are(sops::kPgpKind) ? Format::kOpenPgp : Format::kSops;
}

bool Target::applies_to(std::string_view message, Keyring& keys) const {
  const Cipher* cipher = cipher_of(message);
  if (cipher == nullptr) return true;
  if (only_vault_id && (cipher != &kAnsibleVault || vault_id_of(message) != *only_vault_id)) return false;
  if (replaces_readers_of(cipher->format)) return true;
  if (cipher != &kOpenPgp || removed.empty()) return false;
  const Readers readers = readers_of_message(message);
  return readers.unnamed().empty() &&
         std::ranges::any_of(removed, [&](const std::string& gone) { return names_reader(readers, gone, keys); });
}

bool Target::replaces_readers_of(Format old) const {
  if (format) return true;
  return old == Format::kAnsibleVault ? password.has_value() : passphrase || !recipients_for(old, recipients).empty();
}

bool Target::applies_to_sops() const {
  if (only_vault_id) return false;
  return format || !recipients.empty() || !added.empty() || !removed.empty() || !names_keys();
}

Lock Target::lock(Format chosen, Keyring& keys) const {
  if (chosen == Format::kSops) {
    throw Error({.summary = "SOPS encrypts only whole files of its own",
                 .hint = "choose another -format, or convert the file with 'inlay secret rekey -format sops'"});
  }
  if (chosen == Format::kAnsibleVault) {
    if (!recipients.empty() || passphrase) {
      throw Error({.summary = "ansible-vault takes a password, not recipients or a passphrase",
                   .hint = "give -vault-password-file, or choose another -format"});
    }
    return {.password = password ? *password : keys.password_to_encrypt(std::nullopt)};
  }
  if (chosen == Format::kOpenPgp && recipients_for(chosen, recipients) != recipients) {
    throw Error(
        {.summary = "a recipient is not one of OpenPGP's", .hint = "give a fingerprint, a key id or an address"});
  }
  return {.format = chosen,
          .recipients = recipients,
          .passphrase = passphrase,
          .armor = armor.value_or(Armor::kBinary),
          .naming = Naming::kFirst};
}

Lock Target::lock_after(const Lock& old, Keyring& keys) const {
  Lock next = old;
  if (replaces_readers_of(old.format)) {
    Target narrowed = *this;
    if (!format) narrowed.recipients = recipients_for(old.format, recipients);
    if (!format && old.format == Format::kAnsibleVault) narrowed.passphrase.reset();
    narrowed.armor = armor.value_or(old.armor);
    next = narrowed.lock(format.value_or(old.format), keys);
    next.naming = Naming::kExact;
  }
  const size_t gone = std::erase_if(next.recipients, [&](const std::string& recipient) {
    return std::ranges::any_of(removed,
                               [&](const std::string& one) { return is_same_recipient(recipient, one, keys); });
  });
  if (gone > 0 && next.recipients.empty() && !next.passphrase) {
    throw Error({.summary = "no key would be left to open the data", .hint = "name its new readers with -recipient"});
  }
  return next;
}

}  // namespace inlay::secrets
