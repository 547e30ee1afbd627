#pragma once
#include <string_view>

#include "secrets/sops_file.h"

/// Whether an old file says what a new one would, so that it can keep its bytes. Only keys that need no question are
/// tried, and any doubt counts as a difference.
namespace inlay::secrets {

/// What a new message was made of.
struct Sealing {
  std::string_view plaintext;
  const Lock& lock;
};

bool is_same_message(std::string_view old, std::string_view message, const Sealing& sealing, Keyring& keys);
bool is_same_sops_file(std::string_view old, const sops::NewFile& file, const FileContext& context);

}  // namespace inlay::secrets
