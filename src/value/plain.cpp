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
  return vector_of<std::string>(items_or_none(list), [&](const Value& item) { return item.as_text(); });
}

Value list_of_texts(const std::vector<std::string>& texts) {
  return Value::seq(vector_of<Value>(texts, [&](const std::string& text) { return Value::text(text); }));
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
