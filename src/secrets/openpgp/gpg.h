#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"
#include "secrets/keys/keys.h"

/// Running gpg, and what its keyring knows of public keys. A message names subkeys by id, and people name keys in many
/// ways.
namespace inlay::secrets::openpgp {

/// One run of gpg, whose status lines (doc/DETAILS in GnuPG) say what happened.
class GpgRun {
 public:
  GpgRun(const std::string& program, const std::vector<std::string>& arguments, std::string_view input,
         const std::optional<std::string>& passphrase, const Keyring& keys);

  bool says(std::string_view status) const;
  bool decrypted() const;
  bool encrypted() const { return result_.succeeded() && says("END_ENCRYPTION"); }
  std::string take_output() { return std::move(result_.out); }
  std::string complaint() const;

 private:
  bool is_one_plaintext() const;

  ProcessResult result_;
};

struct PublicKey {
  std::string fingerprint;
  std::string user;
  /// The ids of the key and its subkeys.
  std::set<std::string> ids;
  /// Those of the ids that have expired or are revoked.
  std::set<std::string> ended_ids;
};

/// Tells whether `recipient` is a fingerprint or a long key id.
bool is_key_number(std::string_view recipient);

/// Gives the keys that `name` matches, and none where there is no gpg.
std::vector<PublicKey> public_keys_named(const std::string& program, std::string_view name, Keyring& keys);
/// Gives the ids among which gpg may choose for a recipient or a group.
std::set<std::string> key_ids_of(const std::string& program, const std::string& recipient, Keyring& keys);
/// Gives `subkey`, or the fingerprint of its key if the subkey has expired or is revoked.
std::string or_successor(const std::string& program, const std::string& subkey, Keyring& keys);
/// Tells whether `listed`, from a file or a rule, is the key that the user `named`. With a `!`, that is one subkey.
bool is_same_key(const std::string& listed, const std::string& named, Keyring& keys);

/// Gives the first recipient that no public key or group of gpg's mentions. gpg is not shown the recipients.
std::optional<std::string> first_unknown(std::vector<std::string> recipients, const Keyring& keys);

}  // namespace inlay::secrets::openpgp
