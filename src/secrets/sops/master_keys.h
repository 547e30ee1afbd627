#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "secrets/sops/policy.h"

/// The kinds of master key, and how such keys wrap the data key. A service adds its row to the table, or replaces one,
/// through `KeySettings`.
namespace inlay::secrets::sops {

/// Gives every kind that SOPS has, in the order of its metadata. No row among them reaches a service.
std::vector<SopsKeyKind> standard_key_kinds();

/// A request to a transit key of Vault, as a SOPS file names it.
struct TransitRequest {
  std::string address;
  /// A path such as `transit/decrypt/sops`.
  std::string path;
  std::string field;
  std::string value;
  /// The field of the reply that is wanted.
  std::string answer;
};

/// Gives the row of Vault's transit keys. `send` must refuse an address that is not a configured cluster's.
SopsKeyKind transit_key_kind(const std::function<std::string(const TransitRequest&)>& send);

/// Gives nothing when too few groups open. `attempts` gets the reasons.
std::optional<std::string> open_data_key(const SopsPolicy& policy, Keyring& keys, KeyAttempts& attempts);

/// Gives `policy`, which has no key that needs the sops program, with each key's `enc` made for `data_key`.
SopsPolicy wrap_data_key(SopsPolicy policy, std::string_view data_key, Keyring& keys);

/// Gives `old` with the keys that `next` adds to it. The data key stays, and in a single group so does each old `enc`.
SopsPolicy with_added_keys(SopsPolicy old, const SopsPolicy& next, std::string_view data_key, Keyring& keys);

/// Gives the time as SOPS writes its dates.
std::string time_now();

}  // namespace inlay::secrets::sops
