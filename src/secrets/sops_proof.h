#pragma once
#include <span>

#include "secrets/sops_leaves.h"

/// The checks that a SOPS file passes before it is written. Each error names a line, and quotes no value.
namespace inlay::secrets::sops {

/// The first of `wanted` that `found` does not match in place, key, type or plaintext, or that is no longer encrypted
/// there. Comments are left out. Nothing when the two agree; null when `found` only has more.
enum class Compared { kValues, kValuesAndEncryption };
std::optional<const Leaf*> first_difference(const Leaves& wanted, const Leaves& found, Compared compared);

/// What a new file is meant to be.
struct Intent {
  /// The text that the user gave, and its leaves.
  const Document& document;
  const Leaves& leaves;
  Syntax syntax;
  const Policy& policy;
};

/// Reads `file` as SOPS would, and throws unless it has the values, the encryption, the MAC and the keys intended.
void read_back(const std::string& file, const Intent& intent, std::string_view data_key);

/// Whether the MAC in `metadata` is that of `leaves`.
bool has_valid_mac(const Value& metadata, std::span<const Leaf> leaves, const Policy& policy,
                   std::string_view data_key);

/// Throws an Exposure if a new plain value or comment has the place or the text of one that was encrypted in `former`,
/// or is an alias of one that is encrypted now.
void refuse_exposed_leaves(std::span<const Leaves* const> former, const Intent& intent);

}  // namespace inlay::secrets::sops
