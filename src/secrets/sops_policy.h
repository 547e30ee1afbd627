#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/sops_rules.h"
#include "secrets/target.h"
#include "value/value.h"

/// Who can open a SOPS file, and which of its values are encrypted.
namespace inlay::secrets::sops {

inline constexpr std::string_view kAgeKind = "age";
inline constexpr std::string_view kPgpKind = "pgp";
inline constexpr std::string_view kTransitKind = "hc_vault";

struct MasterKey {
  /// The name of its list in the metadata.
  std::string kind;
  /// Its entry in that list.
  Value fields;

  /// Empty when it is not there.
  std::string field(std::string_view name) const;
  /// As a user would give it.
  std::string recipient() const;
  /// One of a cloud's key services, which are left to the sops program.
  bool is_cloud() const { return kind != kAgeKind && kind != kPgpKind && kind != kTransitKind; }
};

/// Any key of a group opens the group's share of the data key.
using KeyGroup = std::vector<MasterKey>;

struct Policy {
  /// Reads a file's metadata.
  static Policy of_metadata(const Value& metadata);

  /// The entries of the metadata that say the same.
  std::vector<Entry> entries() const;
  /// How many groups it takes.
  size_t threshold() const;
  std::string setting(const std::string& name) const;
  bool has_cloud_key() const;
  bool has_transit_key() const;
  /// Of each group, as a user would give them.
  std::vector<std::vector<std::string>> recipients() const;
  /// Whether both choose the same values, and need as many groups.
  bool has_settings_of(const Policy& other) const;
  /// The setting that chooses the values, such as `encrypted_regex: ^data$`.
  std::string selector_text() const;
  /// Drops that setting for the default one.
  void encrypt_everything();

  std::vector<KeyGroup> groups;
  /// As `SopsOptions::settings`.
  std::map<std::string, std::string> settings;
  /// The `.sops.yaml` that the keys came from.
  std::string config_path;
};

std::string_view kind_of_recipient(std::string_view recipient);

/// For a new file: from the target, SOPS's environment variables and the creation rule, in that order. It may have no
/// keys.
Policy policy_for_new(const std::string& name, const Target& target);
/// For a rekey: the target's keys, else the creation rule's, else the old ones.
Policy policy_after(const Policy& old, const std::string& name, const Target& target, Keyring& keys);

/// The keys and settings of a creation rule. It may have no keys.
Policy policy_of_rule(const CreationRule& rule);

/// How the readers of one policy differ from those of another, with other settings counted as `kOther`.
enum class KeyChange { kNone, kOnlyGains, kOther };
KeyChange key_change(const Policy& old, const Policy& next, Keyring& keys);

/// The readers that both sides of a merge kept, and those that either added. Nothing where the sides cannot be joined.
std::optional<Policy> merged_policy(const Policy& base, const Policy& ours, const Policy& theirs, Keyring& keys);

}  // namespace inlay::secrets::sops
