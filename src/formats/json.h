#pragma once
#include <string>
#include <string_view>

#include "base/source.h"
#include "value/value.h"

namespace inlay::formats {

enum class JsonEscapes {
  kFewest,
  kHtml,   ///< As Go: also `<`, `>`, `&`, U+2028 and U+2029.
  kAscii,  ///< As Python: also all beyond `~`, in UTF-16 units.
};

/// Appends `text`, which is UTF-8, as it stands between JSON's quotes. An escape is up to six times as long as its
/// character, so this throws once `out` is longer than a file may be.
void append_json_escaped(std::string& out, std::string_view text, JsonEscapes escapes);

/// Objects keep their order, and a number that `int64_t` cannot hold keeps its digits. An error has a place and never
/// quotes the text.
Value parse_json(const SourcePtr& source);
/// This form is for a reply, or another text that is no file of the user's. Its error has no place.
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

/// Steps through a JSON text token by token, for a reader that must know where each is written, which the JSON library
/// does not say. Commas and colons are passed over.
class JsonCursor {
 public:
  /// Throws as `parse_json` does. `source` must outlive the cursor.
  explicit JsonCursor(const SourcePtr& source);

  /// Moves to the next token, and gives its first character.
  char next();
  /// Gives the place where the present token starts or, once it is taken, ends.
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
  size_t offset_ = 0;
};

}  // namespace inlay::formats
