#pragma once
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "call/call.h"
#include "value/value.h"

/// This folder is HCL's library of functions. Each topic has a file with the bodies and their rows, and
/// `standard_functions` gives them all.
namespace inlay::hcl::functions {

using call::Call;
using call::Function;
using call::Group;
using call::Marking;

/// `standard_functions` gives Nomad's functions, and `sensitive` and `nonsensitive`.
std::vector<Group> standard_functions();

Group string_functions();
Group format_functions();
Group number_functions();
Group list_functions();
Group map_functions();
Group set_functions();
Group encoding_functions();
Group crypto_functions();
Group network_functions();
Group time_functions();
Group file_functions();

// What the bodies of several functions share.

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
/// `marked_go_json` works as `go_json`, for a function with `Marking::kCopied`.
Value marked_go_json(const Value& value);

/// The bytes that a text argument holds in base64.
std::string base64_argument(const Call& call, size_t index);

/// The regular files that `pattern` matches, as paths from `folder`. It has `*`, `?`, `[a-z]`, `[^a-z]`, `{a,b}`, a
/// backslash to escape them, and `**` for any number of folders. Names that start with a dot match like any other, and
/// links are followed. A folder that does not exist has no files; one that cannot be read is an Error.
std::set<std::string> glob_files(const std::string& folder, std::string_view pattern);

// YAML as Nomad's yamldecode and yamlencode have it: 1.2's numbers, with 1.1's bools, dates and `<<`.

Value decode_nomad_yaml(const SourcePtr& source);
std::string encode_nomad_yaml(const Value& value);

}  // namespace inlay::hcl::functions
