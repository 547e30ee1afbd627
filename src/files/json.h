#pragma once
#include "files/file.h"

/// What the JSON forms of a state, a plan and a bundle share.
namespace inlay::files {

Value list_of(const std::vector<std::string>& texts);
/// Null counts as empty.
std::vector<std::string> texts_in(const Value& list);

/// Leaves out the entries that are null, false or empty.
Value sparse_object(std::vector<Entry> entries);
bool is_true(const Value& value);

/// The object's `timeout_ms`, or the default. At most 100 years, so that a clock can add it.
std::chrono::milliseconds timeout_in(const Value& object);

}  // namespace inlay::files
