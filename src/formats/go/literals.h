#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// Scalars as Go's `strconv` reads them, and so as Nomad, Vault, Consul and SOPS do.
namespace inlay::formats {

/// Reads as `ParseInt` does with base 0: a sign, `0x`, `0o`, `0b` or a leading 0, and underscores between digits.
std::optional<int64_t> parse_go_integer(std::string_view text);

/// `1`, `t`, `true` and their opposites, in any letter case.
std::optional<bool> parse_go_bool(std::string_view text);

}  // namespace inlay::formats
