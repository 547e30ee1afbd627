#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/age/age.h"
#include "secrets/cipher/cipher.h"
#include "secrets/keys/keys.h"

/// Who can open encrypted data, and whom the user wants it encrypted to.
namespace inlay::secrets {

/// What encrypted data tells of who can open it, without any key.
struct Readers {
  std::set<Format> formats;
  /// The recipients that a SOPS file lists, by key group, and how many groups it takes.
  std::vector<std::vector<std::string>> groups;
  size_t threshold = 1;
  /// The key ids of the OpenPGP messages, also of those that wrap a SOPS file's data key. A message may hide its id.
  std::set<std::string> key_ids;
  /// The stanzas of each age message. Only those for SSH keys tell whom they are for.
  std::vector<std::vector<age::Stanza>> age_headers;
  /// A phrase for each password, such as "whoever has its passphrase".
  std::set<std::string> passwords;

  void add(Readers other);
  /// Gives each key that the data names. An OpenPGP key that gpg has goes by its fingerprint.
  std::vector<std::string> named(Keyring& keys) const;
  /// A phrase for each kind of reader that the data does not name.
  std::vector<std::string> unnamed() const;
};

Readers readers_of_message(std::string_view message);
Readers readers_of_age_header(std::vector<age::Stanza> stanzas);

/// Gives a recipient without what may differ between two spellings of it: an SSH key's comment, a fingerprint's case.
std::string plain_spelling(std::string_view recipient);
/// Tells whether `listed`, from a file or a rule, is the key that the user `named`.
bool is_same_recipient(const std::string& listed, const std::string& named, Keyring& keys);

/// Tells whether the data says that `recipient` is one of its readers.
bool names_reader(const Readers& readers, const std::string& recipient, Keyring& keys);
/// Tells whether `recipient` may be one of the readers that the data does not name. The identities at hand rule some
/// out.
bool may_hide_reader(const Readers& readers, const std::string& recipient, Keyring& keys);

struct SopsOptions {
  /// The file to use in place of the `.sops.yaml` that would be found.
  std::string config_path;
  /// The settings go by their names in the metadata, such as `encrypted_regex` and `shamir_threshold`.
  std::map<std::string, std::string> settings;
  /// These two are for the keys of AWS KMS. The context is like `a:b,c:d`.
  std::string aws_profile;
  std::string encryption_context;
  /// The texts that count in place of files of rules on disk, by absolute path. Such a file need not exist there.
  std::map<std::string, std::string> staged_configs;
};

/// What the user asks data to be encrypted to. What it leaves out stays as it was.
struct EncryptionTarget {
  std::optional<Format> format;
  std::optional<VaultPassword> password;
  /// The recipients may be of any kind, and are told apart by how they are written.
  std::vector<std::string> recipients;
  std::optional<std::string> passphrase;
  std::optional<Armor> armor;
  /// Changes to a SOPS file's recipients. OpenPGP messages lose those that are removed too.
  std::vector<std::string> added;
  std::vector<std::string> removed;
  /// Limits a rekey to the ansible-vault data with this id.
  std::optional<std::string> only_vault_id;
  SopsOptions sops;
  /// Whether a value may be written in the clear where that is otherwise refused.
  bool allows_plain = false;

  bool names_keys() const {
    return password || passphrase || !recipients.empty() || !added.empty() || !removed.empty();
  }
  /// Tells whether the target has new keys for a message, which need not be open.
  bool applies_to(std::string_view message, Keyring& keys) const;
  bool applies_to_sops() const;
  /// Tells whether the target gives messages of this format a whole new set of readers.
  bool replaces_readers_of(Format old, const Keyring& keys) const;

  /// Gives the sealing of a new message. SOPS is no message, and is refused.
  Sealing sealing(Format chosen, Keyring& keys) const;
  /// Gives the sealing of what replaces a message that the target applies to.
  Sealing sealing_after(const Sealing& old, Keyring& keys) const;
};

/// Any text may be an OpenPGP name, so a line of no other kind counts only if gpg has such a key.
std::optional<std::string> first_non_recipient(const std::vector<std::string>& lines, const Keyring& keys);

/// Gives the format that recipients are meant for, of which there is one at least. A mix of kinds means SOPS.
Format format_for(const std::vector<std::string>& recipients, const Keyring& keys);

}  // namespace inlay::secrets
