#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "value/value.h"

/// Values as plain data: the JSON of servers' replies and of inlay's own formats, where what is empty may be null or
/// left out. Any other wrong kind throws, as it does for `Value`.
namespace inlay {

/// The result of `text_or_empty` is empty for all that is no text.
std::string text_or_empty(const Value& value);
int64_t integer_or_zero(const Value& value);
bool bool_or_false(const Value& value);
std::span<const Value> items_or_none(const Value& value);
std::span<const Entry> entries_or_none(const Value& value);
std::vector<std::string> texts_or_none(const Value& list);

Value list_of_texts(const std::vector<std::string>& texts);
/// Leaves out the entries that are null, false or empty.
Value sparse_object(std::vector<Entry> entries);

}  // namespace inlay
