#pragma once
#include <string>

#include "secrets/encrypted_file.h"

namespace inlay::secrets {

/// Three versions of one SOPS file. `base` is empty when both sides added it.
struct Versions {
  std::string base;
  std::string ours;
  std::string theirs;
};

/// A SOPS file with the changes of both sides and a valid MAC. Throws when they conflict, naming keys but no values.
std::string merge_sops(const Versions& versions, const FileContext& context);

}  // namespace inlay::secrets
