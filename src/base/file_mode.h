#pragma once
#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace inlay {

/// Takes `0640`, `640` and `0o640`, all as octal.
std::optional<mode_t> parse_mode(std::string_view text);
/// `0640`
std::string mode_text(mode_t mode);

/// The value of a `-mode` flag, if it was given. Throws for one that is no mode.
std::optional<mode_t> mode_of_flag(const std::optional<std::string>& text);

/// The error for a secret that would go into an existing file which everyone may read, when no mode was given. inlay
/// does not tighten such a file unasked, since that could lock a service out.
Diagnostic secret_readable_by_all(std::string_view path, mode_t mode, Literal hint);

}  // namespace inlay
