#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "value/unknown.h"

/// Template actions, without their delimiters, by which a Nomad client sets a template's variable to a string. The
/// variable is empty while the client waits for the source. An answer that lacks the part fails the task.
namespace inlay::job {

using Actions = std::vector<std::string>;

/// For an item of inlay's own, which it decodes. It tries the environment variable `relay` first, unless that is empty.
Actions read_stored_item(const std::string& variable, std::string_view path, std::string_view item,
                         std::string_view relay);

/// What a relay's value starts with, so that an empty secret differs from a variable that has been cleared.
inline constexpr std::string_view kRelayedValuePrefix = ":";

/// Throws when a template cannot ask for `hole`.
Actions read_hole(const std::string& variable, const Hole& hole);

}  // namespace inlay::job
