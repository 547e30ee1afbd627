#include "files/json.h"

#include <algorithm>

#include "base/error.h"

namespace inlay::files {

Value list_of(const std::vector<std::string>& texts) {
  std::vector<Value> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(Value::text(text));
  return Value::seq(std::move(items));
}

std::vector<std::string> texts_in(const Value& list) {
  std::vector<std::string> texts;
  if (list.is_null()) return texts;
  for (const Value& item : list.items()) texts.push_back(item.as_text());
  return texts;
}

Value sparse_object(std::vector<Entry> entries) {
  std::erase_if(entries, [](const Entry& entry) {
    const Value& value = entry.value;
    return value.is_null() || (value.is_bool() && !value.as_bool()) || (value.is_text() && value.as_text().empty()) ||
           (value.is_seq() && value.items().empty()) || (value.is_map() && value.entries().empty());
  });
  return Value::map(std::move(entries));
}

bool is_true(const Value& value) { return !value.is_null() && value.as_bool(); }

std::chrono::milliseconds timeout_in(const Value& object) {
  const Value* given = object.find("timeout_ms");
  if (given == nullptr) return kDefaultTimeout;
  if (given->as_integer() <= 0) throw Error({.summary = "a timeout is not above zero"});
  return std::min<std::chrono::milliseconds>(std::chrono::milliseconds(given->as_integer()), std::chrono::years(100));
}

}  // namespace inlay::files
