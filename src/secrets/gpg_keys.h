#pragma once
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/keyring.h"

/// What gpg's keyring knows of public keys. A message names subkeys by id, and people name keys in many ways.
namespace inlay::secrets::openpgp {

struct PublicKey {
  std::string fingerprint;
  std::string user;
  /// Of the key and its subkeys.
  std::set<std::string> ids;
  /// Those of them that have expired or are revoked.
  std::set<std::string> ended_ids;
};

/// A fingerprint or a long key id.
bool is_key_number(std::string_view recipient);

/// Those that `name` matches. None where there is no gpg.
std::vector<PublicKey> public_keys_named(const std::string& program, std::string_view name, Keyring& keys);
/// The ids of which gpg may choose for a recipient or a group.
std::set<std::string> key_ids_of(const std::string& program, const std::string& recipient, Keyring& keys);
/// For a subkey that has ended, the fingerprint of its key. Else `subkey` itself.
std::string or_successor(const std::string& program, const std::string& subkey, Keyring& keys);
/// Whether `listed`, from a file or a rule, is the key that the user `named`. With a `!`, that is one subkey.
bool is_same_key(const std::string& listed, const std::string& named, Keyring& keys);

/// The first that no public key or group of gpg's mentions. gpg is not shown the recipients.
std::optional<std::string> first_unknown(std::vector<std::string> recipients, const Keyring& keys);

}  // namespace inlay::secrets::openpgp
