#include "secrets/readers.h"

#include <algorithm>
#include <ranges>

#include "base/counted.h"
#include "base/strings.h"
#include "secrets/age.h"
#include "secrets/ansible_vault.h"
#include "secrets/gpg_keys.h"
#include "secrets/openpgp.h"
#include "secrets/sops_policy.h"

namespace inlay::secrets {
namespace {

constexpr const char* kPassphraseReader = "whoever has its passphrase";

/// The keys of cloud services have no mark of their own, but are no names that gpg should be asked for.
bool is_openpgp_name(std::string_view recipient) {
  return sops::kind_of_recipient(recipient) == sops::kPgpKind && recipient.find('/') == std::string_view::npos;
}

bool is_known_to_gpg(std::string_view name, Keyring& keys) {
  return !openpgp::public_keys_named("gpg", name, keys).empty();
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
  if (cipher == &kAge) {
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
  if (plain_spelling(listed) == plain_spelling(named)) return true;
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

}  // namespace inlay::secrets
