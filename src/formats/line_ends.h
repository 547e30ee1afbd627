#pragma once
#include <string>
#include <string_view>

#include "base/strings.h"

namespace inlay::formats {

/// `text` with LF in place of each CRLF and each CR.
inline std::string with_lf_line_ends(std::string_view text) {
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace inlay::formats
