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

/// Takes the tokens of a JSON text in order, for a reader that builds something other than a Value.
class JsonEvents {
 public:
  virtual ~JsonEvents() = default;

  /// Null, a bool, an integer, or a decimal for any other number.
  virtual void scalar(Value value) = 0;
  /// A string that is no key. This and `key` may move from their argument.
  virtual void text(std::string& text) = 0;
  virtual void key(std::string& name) = 0;
  /// Of an array or an object.
  virtual void open() = 0;
  virtual void close_array() = 0;
  virtual void close_object() = 0;
};

/// With the errors and limits of `parse_json`.
void read_json_events(const SourcePtr& source, JsonEvents& events);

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
