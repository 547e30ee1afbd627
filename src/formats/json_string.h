#pragma once
#include <string>
#include <string_view>

namespace inlay::formats {

enum class JsonEscapes {
  kFewest,
  kHtml,   ///< As Go: also `<`, `>`, `&`, U+2028 and U+2029.
  kAscii,  ///< As Python: also all beyond `~`, in UTF-16 units.
};

/// Appends `text`, which is UTF-8, as it stands between JSON's quotes. An escape is up to six times as long as its
/// character, so this throws once `out` is longer than a file may be.
void append_json_escaped(std::string& out, std::string_view text, JsonEscapes escapes);

}  // namespace inlay::formats
