#pragma once
#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace inlay {

/// Nothing unless all of `text` is a number that fits: no space, no `+`. An integer may be given a base.
template <typename Number>
std::optional<Number> number_from(std::string_view text, auto... base) {
  Number number{};
  const char* const last = std::to_address(text.end());
  const auto [end, failure] = std::from_chars(std::to_address(text.begin()), last, number, base...);
  if (failure != std::errc() || end != last) return std::nullopt;
  return number;
}

}  // namespace inlay
