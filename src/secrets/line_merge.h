#pragma once
#include <optional>
#include <string>
#include <string_view>

/// Joins the changes that two sides made to the lines of a text.
namespace inlay::secrets {

/// Unlike git's merge, it takes changes to neighbouring lines, and lines added at one place. Nothing when both sides
/// change one line.
std::optional<std::string> merge_lines(std::string_view base, std::string_view ours, std::string_view theirs);

/// Puts git's markers around the lines that both sides change, or add at one place. With an empty base, they go around
/// each difference.
std::string merge_lines_with_markers(std::string_view base, std::string_view ours, std::string_view theirs);

}  // namespace inlay::secrets
