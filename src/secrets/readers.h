#pragma once
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/age_keys.h"
#include "secrets/keyring.h"
#include "secrets/secrets.h"

namespace inlay::secrets {

/// What encrypted data tells of who can open it, without any key.
struct Readers {
  std::set<Format> formats;
  /// The recipients that a SOPS file lists, by key group, and how many groups it takes.
  std::vector<std::vector<std::string>> groups;
  size_t threshold = 1;
  /// Of the OpenPGP messages, those of a SOPS file's data key too. A message may hide one.
  std::set<std::string> key_ids;
  /// Of each age message. Only those for SSH keys tell whom they are for.
  std::vector<std::vector<age::Stanza>> age_headers;
  /// Such as "a passphrase".
  std::set<std::string> passwords;

  void add(Readers other);
  /// Each key that it names. An OpenPGP key that gpg has goes by its fingerprint.
  std::vector<std::string> named(Keyring& keys) const;
  /// A phrase for each kind of reader that it does not name.
  std::vector<std::string> unnamed() const;
};

Readers readers_of_message(std::string_view message);
Readers readers_of_age_header(std::vector<age::Stanza> stanzas);

/// A recipient less what may differ between two spellings of it: an SSH key's comment, a fingerprint's case.
std::string plain_spelling(std::string_view recipient);
/// Whether `listed`, from a file or a rule, is the key that the user `named`.
bool is_same_recipient(const std::string& listed, const std::string& named, Keyring& keys);

/// Whether the data says that `recipient` is one of its readers.
bool names_reader(const Readers& readers, const std::string& recipient, Keyring& keys);
/// Whether `recipient` may be one of the readers that the data does not name. The identities at hand rule some out.
bool may_hide_reader(const Readers& readers, const std::string& recipient, Keyring& keys);

}  // namespace inlay::secrets
