#include "value/plain.h"

namespace inlay {

std::string text_or_empty(const Value& value) { return value.is_text() ? value.as_text() : ""; }

int64_t integer_or_zero(const Value& value) { return value.is_null() ? 0 : value.as_integer(); }

bool bool_or_false(const Value& value) { return !value.is_null() && value.as_bool(); }

std::span<const Value> items_or_none(const Value& value) {
  return value.is_null() ? std::span<const Value>() : value.items();
}

std::span<const Entry> entries_or_none(const Value& value) {
  return value.is_null() ? std::span<const Entry>() : value.entries();
}

std::vector<std::string> texts_or_none(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : items_or_none(list)) texts.push_back(item.as_text());
  return texts;
}

Value list_of_texts(const std::vector<std::string>& texts) {
  std::vector<Value> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(Value::text(text));
  return Value::seq(std::move(items));
}

Value sparse_object(std::vector<Entry> entries) {
  std::erase_if(entries, [](const Entry& entry) {
    const Value& value = entry.value;
    return value.is_null() || (value.is_bool() && !value.as_bool()) || (value.is_text() && value.as_text().empty()) ||
           (value.is_seq() && value.items().empty()) || (value.is_map() && value.entries().empty());
  });
  return Value::map(std::move(entries));
}

}  // namespace inlay
