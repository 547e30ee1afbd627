#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"

namespace inlay::formats {

enum class IniDialect {
  kAnsible,  ///< Quotes are text, a comment after a value starts with " ;", and indented lines continue a value.
  kGo,       ///< go-ini, as in SOPS: quotes are taken off, and any `#` or `;` outside backticks starts a comment.
  /// What most programs and people mean. Quotes are text, a comment after a value follows a space, and an indented line
  /// continues a value unless it is an entry. Backticks and triple quotes around a whole value are go-ini's.
  kCommon,
};

/// A section header, an entry or a comment.
struct IniItem {
  enum class Kind { kSection, kEntry, kComment };

  Kind kind;
  std::string name;
  std::string value;
  /// The offset of the item's first byte.
  size_t start;
  /// The value as written. That of a comment follows its `#` or `;` and the spaces after it.
  size_t begin;
  size_t end;
};

/// In the order of the file. An error has a place and never quotes the text.
std::vector<IniItem> parse_ini(const SourcePtr& source, IniDialect dialect);

/// `value` as `kGo` or `kCommon` reads it back, in the form that SOPS prints wherever that does.
std::string quote_ini(std::string_view value, IniDialect dialect);
/// `value` in backticks or triple quotes, which both of those dialects take off.
std::string fence_ini(std::string_view value);
/// Whether `kCommon` reads `value` back as it stands.
bool is_bare_ini(std::string_view value);

}  // namespace inlay::formats
