#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "hcl/functions/functions.h"

/// What the bodies of several functions share.
namespace inlay::hcl::functions {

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

/// As Go reads base64: it skips line breaks but no other space, and lets the spare bits be anything.
std::optional<std::string> decode_go_base64(std::string_view text);

/// The bytes that a text argument holds in base64.
std::string base64_argument(const Call& call, size_t index);

}  // namespace inlay::hcl::functions
