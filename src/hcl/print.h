#pragma once
#include <string>
#include <string_view>

#include "value/value.h"

/// HCL that reads back as the same value, though HCL normalises what it reads to NFC. Secrets are written as they are:
/// pass the value through `redacted` first.
namespace inlay::hcl {

/// A quoted string in which nothing interpolates. Throws for bytes that are not UTF-8.
std::string quote(std::string_view text);

bool is_identifier(std::string_view text);

/// On one line when that is short; otherwise a line for each element, continuing at `indent` spaces. Throws for a value
/// that is not wholly known.
std::string print(const Value& value, size_t indent = 0);

}  // namespace inlay::hcl
