#pragma once
#include <string_view>

#include "base/function_ref.h"
#include "value/value.h"

/// Secrets in settings that no schema calls secret, told by what they look like.
namespace inlay::config {

/// Marks the `user:password` of a URL, a map's entry that is named like a secret, and such a `name=value` in an item of
/// a list, as in Nomad's `retry_join = ["provider=aws secret_access_key=..."]`.
Value protect_credentials(const Value& value, FunctionRef<Mark()> mark);

/// For source text that gave no value to mark.
bool may_hold_credentials(std::string_view text);

}  // namespace inlay::config
