#pragma once
#include <string>
#include <string_view>

/// Turns what the rewrite wrote back into something like what the user wrote, with `(sensitive)` for each secret and
/// `(watched)` for each public value that the cluster reads.
namespace inlay::job {

inline constexpr std::string_view kWatchedStandIn = "(watched)";

/// Whether a line of a template only reads a value into one of inlay's variables.
bool is_declaration(std::string_view line);

/// Whether `text` has something of inlay's in place of a secret or a watched value.
bool has_stand_in(std::string_view text);

/// For a line of the user's template, or a string of a driver's config.
std::string readable(std::string_view text);

/// `NAME = "value"`, for a line of inlay's own env template.
std::string readable_assignment(std::string_view line);

}  // namespace inlay::job
