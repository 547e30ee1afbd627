#pragma once
#include <string>
#include <string_view>

#include "base/source.h"

namespace inlay::formats {

/// Steps through a JSON text token by token, for a reader that must know where each is written, which the JSON library
/// does not say. Commas and colons are passed over.
class JsonCursor {
 public:
  /// Throws as `parse_json` does. `source` must outlive the cursor.
  explicit JsonCursor(const SourcePtr& source);

  /// Moves to the next token, and gives its first character.
  char next();
  /// Where that token starts or, once it is taken, ends.
  size_t offset() const { return offset_; }

  void take_bracket() { ++offset_; }
  /// Takes the bracket that ends an array or an object, if that comes next.
  bool take_end();
  /// A string as it is written, with its quotes.
  std::string_view take_quoted();
  std::string take_string() { return unquoted(take_quoted()); }
  /// A number, `true`, `false` or `null`, as it is written.
  std::string take_word();

  static std::string unquoted(std::string_view quoted);

 private:
  std::string_view text_;
  size_t offset_;
};

}  // namespace inlay::formats
