#pragma once
#include <map>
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
  /// For each recipient, the number of SOPS files that list it now and did not before, and the reverse.
  std::map<std::string, size_t> gained;
  std::map<std::string, size_t> lost;
  /// A line for each file that a removed recipient still opens, or may.
  std::vector<std::string> still_open;
};

/// Is told, by one thread at a time, of each file that is done.
using Progress = FunctionRef<void(std::string_view step, size_t done, size_t total)>;

/// Opens and encrypts every file before it writes any. `context` gives all but the names. After an interruption the
/// same call finishes the work, even if the keys at hand do not open the files that were done.
/// A removed recipient that is in no file and no creation rule is an error, unless the call finishes such work.
RekeyReport rekey_files(const std::vector<FoundFile>& files, const FileContext& context, Progress progress);

/// The error for the lines of `RekeyReport::still_open`.
Diagnostic still_open_failure(std::vector<std::string> files);

}  // namespace inlay::secrets
