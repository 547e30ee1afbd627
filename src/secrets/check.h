#pragma once
#include <string>
#include <vector>

#include "secrets/encrypted_file.h"
#include "secrets/file_search.h"

namespace inlay::secrets {

struct CheckOptions {
  /// Patterns of paths that must be encrypted, beside those that a name or `.sops.yaml` marks so.
  std::vector<std::string> required;
  /// Off where there are no keys.
  bool opens = true;
};

/// Gives the number of encrypted files. Throws one Error with each that does not open, and each plain file that should
/// be encrypted. `context` gives all but the names.
size_t check_files(const std::vector<FoundFile>& files, const CheckOptions& options, const FileContext& context);

}  // namespace inlay::secrets
