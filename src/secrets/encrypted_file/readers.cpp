#include "secrets/encrypted_file/readers.h"

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "secrets/age/age.h"
#include "secrets/ansible_vault/ansible_vault.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/openpgp/gpg.h"
#include "secrets/openpgp/openpgp.h"

namespace inlay::secrets {
namespace {

constexpr const char* kPassphraseReader = "whoever has its passphrase";

/// Any text may be an OpenPGP name, but for a key of age and a key of a service, which has a slash in it.
bool is_openpgp_name(std::string_view recipient) {
  return !age::is_recipient(recipient) && recipient.find('/') == std::string_view::npos;
}

/// A key of Azure that is named without its version, as `https://HOST/keys/NAME`, stands for each of its versions.
bool is_version_of(std::string_view versioned, std::string_view key) {
  const std::vector<std::string_view> parts = split(key, "/");
  return parts.size() == 5 && parts[3] == "keys" && versioned.substr(0, versioned.rfind('/')) == key;
}

bool is_known_to_gpg(std::string_view name, Keyring& keys) {
  return !openpgp::public_keys_named("gpg", name, keys).empty();
}

std::vector<std::string> recipients_for(Format format, std::vector<std::string> recipients, const Keyring& keys) {
  std::erase_if(recipients, [&](const std::string& recipient) { return keys.kind_of(recipient).format != format; });
  return recipients;
}

}  // namespace

void Readers::add(Readers other) {
  formats.merge(other.formats);
  key_ids.merge(other.key_ids);
  passwords.merge(other.passwords);
  std::ranges::move(other.age_headers, std::back_inserter(age_headers));
}

std::vector<std::string> Readers::named(Keyring& keys) const {
  std::vector<std::string> names;
  for (const std::string& name : groups | std::views::join) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  for (const std::string& id : key_ids) {
    const std::vector<openpgp::PublicKey> found = openpgp::public_keys_named("gpg", id, keys);
    // In a SOPS file, an id that gpg does not know is most likely a subkey of one that the file lists.
    if (id == openpgp::kHiddenKeyId || (found.empty() && !groups.empty())) continue;
    const std::string name = found.empty() ? id : found[0].fingerprint;
    if (!names_reader({.groups = {names}}, name, keys)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Readers::unnamed() const {
  std::set<std::string> phrases = passwords;
  if (groups.empty() && key_ids.contains(std::string(openpgp::kHiddenKeyId))) phrases.insert("hidden OpenPGP keys");
  for (const std::vector<age::Stanza>& header : age_headers) phrases.insert(counted(header.size(), "age key"));
  return {phrases.begin(), phrases.end()};
}

Readers readers_of_message(std::string_view message) {
  const Cipher* cipher = cipher_of(message);
  if (cipher == &age::kCipher) {
    ByteStream stream(message);
    return readers_of_age_header(age::stanzas_of(stream));
  }
  if (cipher == &kAnsibleVault) {
    return {.formats = {Format::kAnsibleVault},
            .passwords = {fmt::format("whoever has the password of the vault id \"{}\"", vault_id_of(message))}};
  }
  const openpgp::Audience audience = openpgp::audience_of_message(message);
  Readers readers{.formats = {Format::kOpenPgp}, .key_ids = {audience.key_ids.begin(), audience.key_ids.end()}};
  if (audience.has_passphrase) readers.passwords.insert(kPassphraseReader);
  return readers;
}

Readers readers_of_age_header(std::vector<age::Stanza> stanzas) {
  if (!stanzas.empty() && stanzas[0].type == age::kScrypt)
    return {.formats = {Format::kAge}, .passwords = {kPassphraseReader}};
  return {.formats = {Format::kAge}, .age_headers = {std::move(stanzas)}};
}

std::string plain_spelling(std::string_view recipient) {
  recipient = trim(recipient);
  if (age::is_recipient(recipient))
    return std::string(recipient.substr(0, recipient.find(' ', recipient.find(' ') + 1)));
  return is_openpgp_name(recipient) ? ascii_upper(replace_all(recipient, " ", ""))
                                    : std::string(trim_end(recipient, "/"));
}

bool is_same_recipient(const std::string& listed, const std::string& named, Keyring& keys) {
  const std::string one = plain_spelling(listed);
  const std::string other = plain_spelling(named);
  if (one == other || is_version_of(one, other) || is_version_of(other, one)) return true;
  return is_openpgp_name(listed) && is_openpgp_name(named) && openpgp::is_same_key(listed, named, keys);
}

bool names_reader(const Readers& readers, const std::string& recipient, Keyring& keys) {
  const auto is_it = [&](const std::string& listed) { return is_same_recipient(listed, recipient, keys); };
  const auto is_for_it = [&](const age::Stanza& stanza) {
    return age::is_addressed(stanza, recipient) == age::Addressed::kYes;
  };
  return std::ranges::any_of(readers.groups | std::views::join, is_it) || std::ranges::any_of(readers.key_ids, is_it) ||
         std::ranges::any_of(readers.age_headers | std::views::join, is_for_it);
}

bool may_hide_reader(const Readers& readers, const std::string& recipient, Keyring& keys) {
  if (!readers.groups.empty()) return false;
  if (is_openpgp_name(recipient)) {
    // Only the public key tells which subkeys are its own.
    return std::ranges::any_of(readers.key_ids, [&](const std::string& id) {
      return id == openpgp::kHiddenKeyId || (!is_known_to_gpg(recipient, keys) && !is_known_to_gpg(id, keys));
    });
  }
  return std::ranges::any_of(readers.age_headers | std::views::join, [&](const age::Stanza& stanza) {
    if (age::is_addressed(stanza, recipient) != age::Addressed::kMaybe) return false;
    const std::string owner = age::recipient_at_hand(stanza, keys);
    return owner.empty() || owner == recipient;
  });
}

std::optional<std::string> first_non_recipient(const std::vector<std::string>& lines, const Keyring& keys) {
  const std::vector<std::string> for_gpg = recipients_for(Format::kOpenPgp, lines, keys);
  return for_gpg.empty() ? std::nullopt : openpgp::first_unknown(for_gpg, keys);
}

Format format_for(const std::vector<std::string>& recipients, const Keyring& keys) {
  const Format first = keys.kind_of(recipients.front()).format;
  return recipients_for(first, recipients, keys) == recipients ? first : Format::kSops;
}

bool EncryptionTarget::applies_to(std::string_view message, Keyring& keys) const {
  const Cipher* cipher = cipher_of(message);
  if (cipher == nullptr) return true;
  if (only_vault_id && (cipher != &kAnsibleVault || vault_id_of(message) != *only_vault_id)) return false;
  if (replaces_readers_of(cipher->format, keys)) return true;
  if (cipher != &openpgp::kCipher || removed.empty()) return false;
  const Readers readers = readers_of_message(message);
  return readers.unnamed().empty() &&
         std::ranges::any_of(removed, [&](const std::string& gone) { return names_reader(readers, gone, keys); });
}

bool EncryptionTarget::replaces_readers_of(Format old, const Keyring& keys) const {
  if (format) return true;
  return old == Format::kAnsibleVault ? password.has_value()
                                      : passphrase || !recipients_for(old, recipients, keys).empty();
}

bool EncryptionTarget::applies_to_sops() const {
  if (only_vault_id) return false;
  return format || !recipients.empty() || !added.empty() || !removed.empty() || !names_keys();
}

Sealing EncryptionTarget::sealing(Format chosen, Keyring& keys) const {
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
  if (chosen == Format::kOpenPgp && recipients_for(chosen, recipients, keys) != recipients) {
    throw Error(
        {.summary = "a recipient is not one of OpenPGP's", .hint = "give a fingerprint, a key id or an address"});
  }
  return {.format = chosen,
          .recipients = recipients,
          .passphrase = passphrase,
          .armor = armor.value_or(Armor::kBinary),
          .origin = RecipientOrigin::kFirst};
}

Sealing EncryptionTarget::sealing_after(const Sealing& old, Keyring& keys) const {
  Sealing next = old;
  if (replaces_readers_of(old.format, keys)) {
    EncryptionTarget narrowed = *this;
    if (!format) narrowed.recipients = recipients_for(old.format, recipients, keys);
    if (!format && old.format == Format::kAnsibleVault) narrowed.passphrase.reset();
    narrowed.armor = armor.value_or(old.armor);
    next = narrowed.sealing(format.value_or(old.format), keys);
    next.origin = RecipientOrigin::kExact;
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
