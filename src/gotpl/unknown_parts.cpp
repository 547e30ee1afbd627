#include "gotpl/unknown_parts.h"

#include "base/strings.h"
#include "sources/refs.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::gotpl {

using sources::kUnknownPart;

std::vector<Value> with_unknown_parts_spelt(std::vector<Value> arguments) {
  for (Value& argument : arguments) {
    if (argument.is_wholly_known()) continue;
    std::string text;
    for (const auto& piece : outline_of(argument.is_unknown() ? argument : opaque_from(argument, {}))) {
      const Value* known = std::get_if<Value>(&piece);
      text += known != nullptr && !known->has_secret() ? known->as_text() : kUnknownPart;
    }
    argument = Value::text(std::move(text));
  }
  return arguments;
}

Value with_unknown_parts_restored(const Value& text) {
  if (!text.is_text()) return text;
  const std::vector<std::string_view> parts = split(text.as_text(), kUnknownPart);
  TextCursor cursor(text);
  TextBuilder joined;
  for (const std::string_view& part : parts) {
    cursor.copy(part.size(), joined);
    if (&part == &parts.back()) break;
    cursor.skip(kUnknownPart.size());
    joined.append(Value::unknown({}));
  }
  return std::move(joined).finish();
}

}  // namespace inlay::gotpl
