#pragma once
#include <optional>
#include <string>
#include <vector>

/// The files that a command over whole folders looks at.
namespace inlay::secrets {

struct FoundFile {
  std::string path;
  /// The user named it, not just a folder that holds it.
  bool named;
};

/// In order of name, and each file once however many links lead to it. Inside folders it leaves out version control's
/// own, links to folders, and Markdown and reStructuredText, whose encrypted values are examples.
std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::vector<std::string>& excluded);

/// Whether a pattern with `*`, `?` and `[]` matches the path, its end, or a folder on the way.
bool matches_any(const std::string& path, const std::vector<std::string>& patterns);

/// Nothing when the start shows a binary file that is not encrypted.
std::optional<std::string> read_candidate(const std::string& path);

}  // namespace inlay::secrets
