#pragma once
#include <string>
#include <vector>

#include "secrets/encrypted_file.h"
#include "secrets/file_search.h"

namespace inlay::secrets {

/// Paths, by what became of them.
struct RekeyReport {
  std::vector<std::string> rekeyed;
  /// They had the new keys before.
  std::vector<std::string> current;
  /// Encrypted, but the target has no keys for them.
  std::vector<std::string> passed_over;
};

/// Is told, by one thread at a time, of each file that is done.
using Progress = FunctionRef<void(std::string_view step, size_t done, size_t total)>;

/// Opens and encrypts every file before it writes any. `context` gives all but the names. After an interruption the
/// same call finishes the work, even if the keys at hand do not open the files that were done.
RekeyReport rekey_files(const std::vector<FoundFile>& files, const FileContext& context, Progress progress);

}  // namespace inlay::secrets
