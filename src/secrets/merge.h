#pragma once
#include <string>

#include "secrets/encrypted_file.h"

namespace inlay::secrets {

/// Three versions of one file. `base` is empty when both sides added it.
struct Versions {
  std::string base;
  std::string ours;
  std::string theirs;
};

/// A SOPS file with the changes of both sides and a valid MAC. Throws when they conflict, naming keys but no values.
std::string merge_sops(const Versions& versions, const FileContext& context);

/// A merge that the user is to finish, in any format.
struct Conflict {
  /// Its `revise` takes the finished draft, and gives it the keys of both sides.
  std::unique_ptr<EncryptedFile> file;
  /// With the changes of both sides, and git's markers around those that clash.
  std::string draft;
};

Conflict open_conflict(const Versions& versions, const FileContext& context);

/// Where git's first conflict marker is in `text`, or `npos`.
size_t find_conflict_marker(std::string_view text);
/// The two sides of a text with such markers, and no base.
Versions sides_of(std::string_view marked);

}  // namespace inlay::secrets
