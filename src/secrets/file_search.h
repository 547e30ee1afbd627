#pragma once
#include <optional>
#include <string>
#include <vector>

#include "secrets/encrypted_file.h"

/// The files that a command over whole folders looks at.
namespace inlay::secrets {

struct FoundFile {
  std::string path;
  /// The user named it, not just a folder that holds it.
  bool named;
  /// The id of its content in git's index, where that may differ from the file's.
  std::string blob;

  /// Markdown or reStructuredText in a folder. Encrypted values amid its text are examples.
  bool is_prose() const;
};

/// In order of name, and each file once however many links lead to it. Inside folders it leaves out version control's
/// own, and links to folders.
std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::vector<std::string>& excluded);

/// Whether a pattern with `*`, `?` and `[]` matches the path, its end, or a folder on the way.
bool matches_any(const std::string& path, const std::vector<std::string>& patterns);

/// Nothing when the start shows a binary file that is not encrypted, or prose that is not encrypted as a whole.
/// `content` is the path to read.
std::optional<std::string> read_candidate(const FoundFile& file, const std::string& content);

/// Nothing for a file that is not encrypted. Of an age file it reads the header alone.
std::optional<Readers> readers_of_file(const FoundFile& file, const FileContext& context);

}  // namespace inlay::secrets
