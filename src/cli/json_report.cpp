#include "cli/json_report.h"

#include <algorithm>

#include "formats/json.h"
#include "formats/unicode.h"

namespace inlay::cli {

std::string json_report(std::vector<Entry> fields) {
  constexpr int64_t kVersion = 1;
  fields.insert(fields.begin(), {"version", Value::integer(kVersion)});
  return formats::to_json(Value::map(std::move(fields)), {.indent = 2}) + "\n";
}

Value json_text(std::string text) {
  if (!formats::is_utf8(text)) std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
  return Value::text(std::move(text));
}

}  // namespace inlay::cli
