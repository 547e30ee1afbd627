#pragma once
#include <span>
#include <string_view>

#include "base/functional.h"
#include "base/source.h"
#include "value/value.h"

namespace inlay::layers {

/// A copy of a configuration file, fit to quote in a message: each byte of a value or a comment outside `quotable` is a
/// star. It works on files that do not parse, where nothing tells a token from an address.
SourcePtr mask_values(const SourceFile& file, std::span<const Range> quotable);

// The next two find secrets in settings that no schema calls secret, by what they look like.

/// Marks the `user:password` of a URL, a map's entry that is named like a secret, and such a `name=value` in an item of
/// a list, as in Nomad's `retry_join = ["provider=aws secret_access_key=..."]`.
Value protect_credentials(const Value& value, FunctionRef<Mark()> mark);

/// Says whether source text may hold a credential. It serves text that gave no value to mark.
bool may_hold_credentials(std::string_view text);

}  // namespace inlay::layers
