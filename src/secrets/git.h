#pragma once
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "secrets/file_search.h"
#include "secrets/merge.h"

/// What the `secret` commands ask of git.
namespace inlay::secrets::git {

/// What git printed. Throws with its message if it fails.
std::string run(const std::vector<std::string>& arguments);

/// Whether git runs inlay from a hook of a commit.
bool is_committing();

/// As `find_files`, for what a commit would now hold.
std::vector<FoundFile> find_staged_files(const std::vector<std::string>& paths,
                                         const std::vector<std::string>& excluded);
/// A blob as a file in memory.
Descriptor open_blob(const std::string& id);

/// The versions that the index holds of a file in conflict. Nothing for any other file, and outside a repository.
std::optional<Versions> unmerged_versions(const std::string& path);

}  // namespace inlay::secrets::git
