#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
Policy policy_after(const Policy& old, const std::string& name, const Target& target);

}  // namespace inlay::secrets::sops
