#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "value/unknown.h"

/// Template actions, without their delimiters, by which a Nomad client sets a template's variable to a string. The
/// variable is empty while the client waits for the source. An answer that lacks the part fails the task.
namespace inlay::job {

using Actions = std::vector<std::string>;

Actions read_item(const std::string& variable, std::string_view path, std::string_view item);

/// Throws when a template cannot ask for `hole`.
Actions read_hole(const std::string& variable, const Hole& hole);

}  // namespace inlay::job
