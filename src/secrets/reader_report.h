#pragma once
#include <string>
#include <vector>

#include "secrets/file_search.h"
#include "secrets/sops_rules.h"

/// Who can open the files of a folder, beside what `.sops.yaml` says. None of it needs a key.
namespace inlay::secrets {

struct FileReaders {
  std::string path;
  Readers readers;
  /// For a SOPS file. It has no fields if none matches, and no path either if there is no `.sops.yaml`.
  sops::CreationRule rule;
  /// The file's readers that its rule lacks, and the reverse.
  std::vector<std::string> not_in_rule;
  std::vector<std::string> only_in_rule;
  /// The same readers stand in other key groups, or another number of groups is needed.
  bool groups_differ = false;

  bool lacks_rule() const { return !rule.config_path.empty() && !rule.matches(); }
};

/// One for each encrypted file. `context` gives all but the names.
std::vector<FileReaders> survey_readers(const std::vector<FoundFile>& files, const FileContext& context);

/// The creation rules that list `recipient`, of each `.sops.yaml` that governs one of `files` or is among them.
std::vector<sops::CreationRule> rules_listing(const std::string& recipient, const std::vector<FoundFile>& files,
                                              const FileContext& context);

}  // namespace inlay::secrets
