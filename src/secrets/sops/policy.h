#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/encrypted_file/readers.h"
#include "secrets/keys/keys.h"
#include "value/value.h"

/// Who can open a SOPS file and which of its values are encrypted, as its metadata, the user and `.sops.yaml` say. One
/// data key encrypts the values, and each master key encrypts the data key or a share of it.
namespace inlay::secrets::sops {

struct CreationRule {
  /// The path of `.sops.yaml`, which is empty when there is none.
  std::string config_path;
  /// The rule's settings, which are null when no rule matches.
  Value fields;
  /// The rule's line in `config_path`.
  size_t line = 0;

  bool matches() const { return !fields.is_null(); }
  /// Tells whether the rule was chosen by the file's path, rather than being for all files.
  bool has_path_regex() const;
  /// Gives `FILE:LINE`, with the path as seen from the working directory.
  std::string place() const;
};

/// Gives the file that a flag or `SOPS_CONFIG` names in place of `.sops.yaml`, or an empty text.
std::string named_config(const SopsOptions& options);
/// Gives the `.sops.yaml` for a file of this name. The result is empty when there is none.
std::string find_config(const std::string& name, const SopsOptions& options);
std::vector<CreationRule> creation_rules_in(const std::string& config_path, const SopsOptions& options);

/// Gives the first rule that matches a file of this name.
CreationRule find_creation_rule(const std::string& name, const SopsOptions& options);

/// Gives a setting of a rule or of a file's metadata, whatever type YAML gave it. The result is empty for null.
std::string text_of(const Value& value);

struct MasterKey {
  const SopsKeyKind* kind;
  /// The key's entry in the metadata.
  Value fields;

  /// Gives one of `fields` as text, which is empty when it is not there.
  std::string field(std::string_view name) const;
  /// Gives the key as a user would write it.
  std::string recipient() const;
  /// Tells whether the key is left to the sops program, as Huawei Cloud's are.
  bool needs_program() const { return !kind->unwrap; }
};

/// Any key of a group opens the group's share of the data key.
using KeyGroup = std::vector<MasterKey>;

using KeyKinds = std::span<const SopsKeyKind>;

struct SopsPolicy {
  /// Reads a file's metadata.
  static SopsPolicy of_metadata(const Value& metadata, KeyKinds kinds);

  /// Gives the entries of the metadata that state this policy.
  std::vector<Entry> entries() const;
  /// Gives the number of groups that it takes to open the file.
  size_t threshold() const;
  std::string setting(const std::string& name) const;
  bool needs_program() const;

  /// Gives the keys of each group, as a user would write them.
  std::vector<std::vector<std::string>> recipients() const;
  /// Tells whether both policies choose the same values, and need as many groups.
  bool has_settings_of(const SopsPolicy& other) const;
  /// Gives the setting that chooses the values, such as `encrypted_regex: ^data$`.
  std::string selector_text() const;
  /// Drops that setting for the default one.
  void encrypt_everything();

  /// The kinds of key that the run knows, which the keyring owns.
  KeyKinds kinds;
  std::vector<KeyGroup> groups;
  /// The settings go by their names in the metadata.
  std::map<std::string, std::string> settings;
  /// The `.sops.yaml` that the keys came from.
  std::string config_path;
};

/// The policy of a new file comes from the target, SOPS's environment variables and the creation rule, in that order.
/// It may have no keys.
SopsPolicy policy_for_new(const std::string& name, const EncryptionTarget& target, const Keyring& keys);
/// After a rekey, a file has the target's keys, or else the creation rule's, or else the old ones.
SopsPolicy policy_after(const SopsPolicy& old, const std::string& name, const EncryptionTarget& target, Keyring& keys);

/// Gives the keys and settings of a creation rule. It may have no keys.
SopsPolicy policy_of_rule(const CreationRule& rule, const Keyring& keys);

/// How the readers of one policy differ from those of another, with other settings counted as `kOther`.
enum class KeyChange { kNone, kOnlyGains, kOther };
KeyChange key_change(const SopsPolicy& old, const SopsPolicy& next, Keyring& keys);

/// Gives the readers that both sides of a merge kept, and those that either added. It gives nothing where the sides
/// cannot be joined.
std::optional<SopsPolicy> merged_policy(const SopsPolicy& base, const SopsPolicy& ours, const SopsPolicy& theirs,
                                        Keyring& keys);

}  // namespace inlay::secrets::sops
