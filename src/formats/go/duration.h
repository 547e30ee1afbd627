#pragma once
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace inlay::formats {

/// `parse_duration` reads Go's syntax: `1h30m`, `-1.5s`, `0`. The units are ns, us, µs, ms, s, m and h. It gives
/// nothing for another text, or past about 292 years.
std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);

/// `duration_text` writes a duration as Go prints it: `1h30m0s`, `1.5ms`, `0s`.
std::string duration_text(std::chrono::nanoseconds duration);

}  // namespace inlay::formats
