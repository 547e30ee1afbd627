#pragma once

#include <string>

#include "secrets/encrypted_file/encrypted_file.h"

namespace inlay::secrets {

/// Three versions of one file. `base` is empty when both sides added it.
struct MergeVersions {
  std::string base;
  std::string ours;
  std::string theirs;
};

/// Makes a SOPS file with the changes of both sides and a valid MAC. Throws when they conflict, naming keys but no
/// values.
std::string merge_sops(const MergeVersions& versions, const FileContext& context);

/// A merge that the user is to finish, in any format.
struct Conflict {
  /// The `revise` of this file takes the finished draft, and gives it the keys of both sides.
  std::unique_ptr<EncryptedFile> file;
  /// The draft has the changes of both sides, and git's markers around those that clash.
  std::string draft;
};

Conflict open_conflict(const MergeVersions& versions, const FileContext& context);

/// Finds where git's first conflict marker is in `text`, or `npos`.
size_t find_conflict_marker(std::string_view text);
/// Splits a text with such markers into its two sides. It gives no base.
MergeVersions sides_of(std::string_view marked);

}  // namespace inlay::secrets
