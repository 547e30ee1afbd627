#pragma once
#include <vector>

#include "value/value.h"

/// Lets `refs` list a path of which only some parts are known. The word `sources::kUnknownPart` stands in for each
/// other part while the path goes through `printf` and the parsing of a query, and becomes a hole again afterwards.
namespace inlay::gotpl {

/// Replaces each Unknown by a text with that word.
std::vector<Value> with_unknown_parts_spelt(std::vector<Value> arguments);
/// An Unknown with an outline if `text` has that word, and else `text`.
Value with_unknown_parts_restored(const Value& text);

}  // namespace inlay::gotpl
