#pragma once
#include "base/function_ref.h"
#include "jinja/data.h"

/// The keys of a data file are public, but for those that were made of a secret.
namespace inlay::jinja {

/// Gives each key in `data`, at any depth, the mark that `mark_at` has for its place.
Data with_keys_marked(const Data& data, FunctionRef<Mark(const Range&)> mark_at);

Mark mark_of_key(const Data& key);
/// Of its own keys; none for what is not a map.
Mark mark_of_keys(const Data& map);

}  // namespace inlay::jinja
