#pragma once
#include <string_view>
#include <vector>

#include "secrets/document.h"

/// SOPS encrypts a comment under the path of the map that holds it, and may choose values by it. Its YAML library puts
/// a comment in an unusual place into a map that nobody would expect, or drops it.
namespace inlay::secrets {

/// Moves each such comment to the nearest place on which that library and `read_yaml_tree` agree. All others stay.
std::vector<Edit> comment_moves(const Document& yaml, FunctionRef<bool(const Node&)> is_mark);

/// That library counts CRLF as two line ends among comments, and then misplaces those in or after an indented block.
bool has_comments_that_need_lf(std::string_view yaml);

}  // namespace inlay::secrets
