#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace inlay::secrets {

/// For a new file of ciphertext, before the umask.
inline constexpr unsigned kEncryptedFileMode = 0644;

/// Writes `after` unless the file no longer holds `before`, where nothing means that there was no file. Other runs of
/// inlay wait meanwhile.
[[nodiscard]] bool replace_if_unchanged(const std::string& path, const std::optional<std::string>& before,
                                        std::string_view after);

}  // namespace inlay::secrets
