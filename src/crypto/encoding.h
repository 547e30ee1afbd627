#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace inlay::crypto {

enum class Padding { kPadded, kUnpadded };

/// Writes the standard alphabet, on one line.
std::string to_base64(std::string_view bytes, Padding padding = Padding::kPadded);
/// Skips whitespace. It gives nothing for any other stray character, wrong padding, or spare bits that are not zero.
std::optional<std::string> from_base64(std::string_view text, Padding padding = Padding::kPadded);
/// Reads base64 as Go does: it skips line breaks but no other space, and lets the spare bits be anything.
std::optional<std::string> from_go_base64(std::string_view text);

/// Writes lower case.
std::string to_hex(std::string_view bytes);
/// Takes either case and skips whitespace.
std::optional<std::string> from_hex(std::string_view text);

}  // namespace inlay::crypto
