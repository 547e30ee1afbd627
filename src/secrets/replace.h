#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "base/staged_file.h"

namespace inlay::secrets {

/// For a new file of ciphertext, before the umask.
inline constexpr unsigned kEncryptedFileMode = 0644;

/// Writes `after` unless the file no longer holds `before`, where nothing means that there was no file. Other runs of
/// inlay wait meanwhile.
[[nodiscard]] bool replace_if_unchanged(const std::string& path, const std::optional<std::string>& before,
                                        std::string_view after);

/// The same for an age file too large to compare. Its start tells, since each has a random header.
[[nodiscard]] bool commit_if_unchanged(const std::string& path, std::string_view start_before, StagedFile& after);

}  // namespace inlay::secrets
