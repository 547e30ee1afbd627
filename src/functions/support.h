#pragma once
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "functions/function.h"

/// What the bodies of several functions share.
namespace inlay::functions {

/// Says what argument `index` should have been, and what it is.
[[noreturn]] void refuse_type(const Call& call, size_t index, std::string_view wanted, Literal hint = {});

/// The elements of a `sequence` argument that must not be a set.
std::span<const Value> ordered_items(const Call& call, size_t index);
/// An element of the `list(string)` argument `index`, which must not be null.
const std::string& element_text(const Call& call, size_t index, const Value& element);
/// A whole argument from 0 up.
size_t count_argument(const Call& call, size_t index);

/// Call these with the size that a result would have, before building it.
void check_text_size(size_t bytes);
void check_collection_size(size_t values);

Value string_list(std::vector<Value> texts);

/// The JSON that Go writes: one line, with sorted keys.
std::string go_json(const Value& value);
/// As `go_json`, for a function with `Marking::kCopied`.
Value marked_go_json(const Value& value);

}  // namespace inlay::functions
