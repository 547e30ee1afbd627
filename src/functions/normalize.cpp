#include "functions/normalize.h"

#include <algorithm>

#include "formats/unicode.h"
#include "value/text.h"

namespace inlay::functions {
namespace {

bool is_normal(const Value& value) {
  if (!value.mark().empty()) return true;
  if (value.is_text()) return formats::is_nfc(value.as_text());
  if (value.is_seq()) return std::ranges::all_of(value.items(), is_normal);
  const auto is_normal_entry = [](const Entry& entry) { return formats::is_nfc(entry.key) && is_normal(entry.value); };
  return !value.is_map() || std::ranges::all_of(value.entries(), is_normal_entry);
}

}  // namespace

Value normalized(const Value& value) {
  if (is_normal(value)) return value;
  if (value.is_seq()) {
    std::vector<Value> items;
    for (const Value& item : value.items()) items.push_back(normalized(item));
    return Value::seq(std::move(items), value.seq_kind(), value.declared_type());
  }
  if (value.is_map()) {
    std::vector<Entry> entries;
    for (const Entry& entry : value.entries()) entries.push_back({formats::to_nfc(entry.key), normalized(entry.value)});
    return Value::map(std::move(entries), value.map_kind(), value.declared_type());
  }
  TextBuilder text;
  for (const Segment& segment : segments_by_author(value)) {
    if (segment.mark.empty()) {
      text.append(formats::to_nfc(segment.bytes));
    } else {
      text.append(segment);
    }
  }
  return std::move(text).finish();
}

}  // namespace inlay::functions
