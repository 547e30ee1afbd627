#pragma once
#include <string>
#include <string_view>

#include "formats/json_string.h"
#include "value/value.h"

namespace inlay::formats {

/// Objects keep their order, and a number that `int64_t` cannot hold keeps its digits. An error has a place and never
/// quotes the text.
Value parse_json(const SourcePtr& source);
/// For a reply or another text that is no file of the user's: the error has no place.
Value parse_json(std::string_view text);

/// Throws as `parse_json` does, and builds nothing.
void check_json(const SourcePtr& source);

struct JsonStyle {
  enum class Keys { kAsInserted, kSorted };

  /// Spaces for each level; 0 writes one line.
  size_t indent = 0;
  Keys keys = Keys::kAsInserted;
  JsonEscapes escapes = JsonEscapes::kFewest;
};

/// Writes secrets as they are. Throws for an infinity, and for text that is not UTF-8.
std::string to_json(const Value& value, const JsonStyle& style = {});

}  // namespace inlay::formats
