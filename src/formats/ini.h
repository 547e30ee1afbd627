#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"

namespace inlay::formats {

enum class IniDialect {
  /// Python's `configparser`: quotes are text, a comment fills its line, and indented lines continue a value. Comments
  /// are left out, and a line that is no entry is a `kBareName` or has an empty name.
  kPython,
  kAnsible,  ///< `ansible.cfg`: as `kPython`, but " ;" starts a comment, and a line that is no entry is an error.
  kGo,       ///< go-ini, as in SOPS: quotes are taken off, and any `#` or `;` outside backticks starts a comment.
  /// What most programs and people mean. Quotes are text, a comment after a value follows a space, and an indented line
  /// continues a value unless it is an entry. Backticks and triple quotes around a whole value are go-ini's.
  kCommon,
};

/// A section header, an entry or a comment.
struct IniItem {
  enum class Kind { kSection, kEntry, kBareName, kComment };

  Kind kind;
  std::string name;
  std::string value;
  /// The offset of the item's first byte.
  size_t start;
  /// The offsets of the value as written. A comment's value follows its `#` or `;` and the spaces after that.
  size_t begin;
  size_t end;
};

/// Gives the items in the order of the file. An error has a place and never quotes the text.
std::vector<IniItem> parse_ini(const SourcePtr& source, IniDialect dialect);

/// Writes `value` so that `kGo` or `kCommon` reads it back, in the form that SOPS prints wherever that form does.
std::string quote_ini(std::string_view value, IniDialect dialect);
/// Puts `value` in a fence of backticks or triple quotes, which `kGo` and `kCommon` take off.
std::string fence_ini(std::string_view value);
/// Tells whether `kCommon` reads `value` back as it stands.
bool is_bare_ini(std::string_view value);

}  // namespace inlay::formats
