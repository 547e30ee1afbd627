#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "secrets/merge.h"
#include "secrets/tree.h"

/// What the `secret` commands ask of git.
namespace inlay::secrets::git {

/// Runs git and gives what it printed. Throws with its message if it fails.
std::string run(const std::vector<std::string>& arguments);

/// Tells whether git runs inlay from a hook of a commit.
bool is_committing();

/// Does as `find_files`, for what a commit would now hold.
std::vector<FoundFile> find_staged_files(const std::vector<std::string>& paths,
                                         const std::vector<std::string>& excluded);
/// Gives what a commit would now hold of each `.sops.yaml` and of the file `named`, by absolute path. It leaves out
/// those that are the same on disk.
std::map<std::string, std::string> staged_sops_configs(const std::string& named);
/// Copies a blob of git to a file in memory.
Descriptor open_blob(const std::string& id);

/// Gives the versions that the index holds of a file in conflict. It gives nothing for any other file, and outside a
/// repository.
std::optional<MergeVersions> unmerged_versions(const std::string& path);

}  // namespace inlay::secrets::git
