#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "secrets/cipher.h"
#include "secrets/document.h"

namespace inlay::secrets {

struct SopsOptions {
  /// In place of the `.sops.yaml` that would be found.
  std::string config_path;
  /// By their names in the metadata, such as `encrypted_regex` and `shamir_threshold`.
  std::map<std::string, std::string> settings;
};

/// What the user asks data to be encrypted to. What it leaves out stays as it was.
struct Target {
  std::optional<Format> format;
  std::optional<VaultPassword> password;
  /// Of age, OpenPGP or Vault transit, told apart by how they are written.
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
  /// Whether it gives new keys for a message, which need not be open.
  bool applies_to(std::string_view message, Keyring& keys) const;
  bool applies_to_sops() const;
  /// Whether it gives messages of this format a whole new set of readers.
  bool replaces_readers_of(Format old) const;

  /// For a new message. SOPS has none, and is refused.
  Lock lock(Format chosen, Keyring& keys) const;
  /// For what replaces a message that it applies to.
  Lock lock_after(const Lock& old, Keyring& keys) const;
};

/// Any text may be an OpenPGP name, so a line of no other kind counts only if gpg has such a key.
std::optional<std::string> first_non_recipient(const std::vector<std::string>& lines, const Keyring& keys);

/// The format that recipients are meant for: SOPS unless all are age's or all are OpenPGP's.
Format format_for(const std::vector<std::string>& recipients);

}  // namespace inlay::secrets
