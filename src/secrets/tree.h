#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/file.h"
#include "secrets/sops/policy.h"

/// The commands over whole folders: finding the files, checking them, listing who can open them, and rekeying them.
namespace inlay::secrets {

struct FoundFile {
  std::string path;
  /// Whether the user named the file, not just a folder that holds it.
  bool named;
  /// The id of the file's content in git's index, where that may differ from the file's.
  std::string blob;

  /// Tells whether the file is Markdown or reStructuredText in a folder. Encrypted values amid its text are examples.
  bool is_prose() const;
};

/// Gives the files in order of name, and each once however many links lead to it. Inside folders it leaves out version
/// control's own, and links to folders.
std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::vector<std::string>& excluded);

/// Tells whether a pattern with `*`, `?` and `[]` matches the path, its end, or a folder on the way.
bool matches_any(const std::string& path, const std::vector<std::string>& patterns);

/// Reads the path `content` for `file`. It gives nothing for a binary file that is not encrypted, and for prose that is
/// not encrypted as a whole.
std::optional<std::string> read_candidate(const FoundFile& file, const std::string& content);

/// Gives null for a file that is not encrypted.
std::unique_ptr<EncryptedFile> open_found(const FoundFile& file, const FileContext& context);

/// Gives nothing for a file that is not encrypted. Of an age file it reads the header alone.
std::optional<Readers> readers_of_file(const FoundFile& file, const FileContext& context);

struct CheckOptions {
  /// Patterns of paths that must be encrypted, beside those that a name or `.sops.yaml` marks so.
  std::vector<std::string> required;
  /// Whether the files are opened, which is off where there are no keys.
  bool opens = true;
};

/// Gives the number of encrypted files. Throws one Error with each that does not open, and each plain file that should
/// be encrypted. `context` gives all but the names.
size_t check_files(const std::vector<FoundFile>& files, const CheckOptions& options, const FileContext& context);

struct FileReaders {
  std::string path;
  Readers readers;
  /// The creation rule of a SOPS file. It has no fields if none matches, and no path either if there is no
  /// `.sops.yaml`.
  sops::CreationRule rule;
  /// The file's readers that its rule lacks, and the reverse.
  std::vector<std::string> not_in_rule;
  std::vector<std::string> only_in_rule;
  /// Whether the same readers stand in other key groups, or another number of groups is needed.
  bool groups_differ = false;

  bool lacks_rule() const { return !rule.config_path.empty() && !rule.matches(); }
};

/// Gives an item for each encrypted file. `context` gives all but the names.
std::vector<FileReaders> survey_readers(const std::vector<FoundFile>& files, const FileContext& context);

/// Gives the creation rules that list `recipient`, of each `.sops.yaml` that governs one of `files` or is among them.
std::vector<sops::CreationRule> rules_listing(const std::string& recipient, const std::vector<FoundFile>& files,
                                              const FileContext& context);

/// Paths, by what became of them.
struct RekeyReport {
  std::vector<std::string> rekeyed;
  /// These files had the new keys before.
  std::vector<std::string> current;
  /// These files are encrypted, but the target has no keys for them.
  std::vector<std::string> passed_over;
  /// For each recipient, the number of SOPS files that list it now and did not before, and the reverse.
  std::map<std::string, size_t> gained;
  std::map<std::string, size_t> lost;
  /// A line for each file that a removed recipient still opens, or may.
  std::vector<std::string> still_open;
};

/// This is called, by one thread at a time, for each file that is done.
using RekeyProgress = FunctionRef<void(std::string_view step, size_t done, size_t total)>;

/// Opens and encrypts every file before it writes any. `context` gives all but the names. After an interruption the
/// same call finishes the work, even if the keys at hand do not open the files that were done.
/// A removed recipient that is in no file and no creation rule is an error, unless the call finishes such work.
RekeyReport rekey_files(const std::vector<FoundFile>& files, const FileContext& context, RekeyProgress progress);

/// Gives the error for the lines of `RekeyReport::still_open`.
Diagnostic still_open_failure(std::vector<std::string> files);

}  // namespace inlay::secrets
