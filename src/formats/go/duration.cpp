#include "formats/go/duration.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>

#include "base/strings.h"

namespace inlay::formats {
namespace {

constexpr uint64_t kMicrosecond = 1000;
constexpr uint64_t kMillisecond = 1000 * kMicrosecond;
constexpr uint64_t kSecond = 1000 * kMillisecond;
constexpr uint64_t kMinute = 60 * kSecond;
constexpr uint64_t kHour = 60 * kMinute;
/// The size of the most negative duration.
constexpr uint64_t kLongest = uint64_t{1} << 63;

std::optional<uint64_t> unit_size(std::string_view name) {
  static constexpr std::pair<std::string_view, uint64_t> kUnits[] = {{"ns", 1},
                                                                     {"us", kMicrosecond},
                                                                     {"\u00B5s", kMicrosecond},
                                                                     {"\u03BCs", kMicrosecond},
                                                                     {"ms", kMillisecond},
                                                                     {"s", kSecond},
                                                                     {"m", kMinute},
                                                                     {"h", kHour}};
  for (const auto& [known, size] : kUnits) {
    if (name == known) return size;
  }
  return std::nullopt;
}

std::string_view take_digits(std::string_view& text) { return take_front(text, text.find_first_not_of("0123456789")); }

/// The fraction is computed in floating point, as Go does it, so that the last nanosecond agrees.
uint64_t fraction_of(uint64_t unit, std::string_view digits) {
  uint64_t numerator = 0;
  double scale = 1;
  for (const char digit : digits.substr(0, 18)) {
    numerator = numerator * 10 + static_cast<uint64_t>(digit - '0');
    scale *= 10;
  }
  return static_cast<uint64_t>(static_cast<double>(numerator) * (static_cast<double>(unit) / scale));
}

/// Takes one number and its unit off the start of `text`.
std::optional<uint64_t> take_term(std::string_view& text) {
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = skip_prefix(text, ".") ? take_digits(text) : "";
  const auto unit = unit_size(take_front(text, text.find_first_of(".0123456789")));
  if (!unit || (whole.empty() && fraction.empty())) return std::nullopt;
  uint64_t count = 0;
  const std::errc error = std::from_chars(whole.data(), whole.data() + whole.size(), count).ec;
  if (error == std::errc::result_out_of_range || count > kLongest / *unit) return std::nullopt;
  return count * *unit + fraction_of(*unit, fraction);
}

/// `unit` is a power of ten.
std::string in_units(uint64_t nanoseconds, uint64_t unit) {
  const std::string fraction = "." + std::to_string(unit + nanoseconds % unit).substr(1);
  return fmt::format("{}{}", nanoseconds / unit, trim_end(fraction, ".0"));
}

std::string magnitude_text(uint64_t size) {
  if (size == 0) return "0s";
  if (size < kMicrosecond) return fmt::format("{}ns", size);
  if (size < kMillisecond) return in_units(size, kMicrosecond) + "\u00B5s";
  if (size < kSecond) return in_units(size, kMillisecond) + "ms";
  std::string text;
  if (size >= kHour) text += fmt::format("{}h", size / kHour);
  if (size >= kMinute) text += fmt::format("{}m", size % kHour / kMinute);
  return text + in_units(size % kMinute, kSecond) + "s";
}

}  // namespace

std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return std::chrono::nanoseconds(0);
  if (text.empty()) return std::nullopt;
  const uint64_t most = negative ? kLongest : kLongest - 1;
  uint64_t total = 0;
  while (!text.empty()) {
    const auto term = take_term(text);
    if (!term || *term > most - total) return std::nullopt;
    total += *term;
  }
  return std::chrono::nanoseconds(static_cast<int64_t>(negative ? 0 - total : total));
}

std::string duration_text(std::chrono::nanoseconds duration) {
  const auto size = static_cast<uint64_t>(duration.count());
  return duration.count() < 0 ? "-" + magnitude_text(0 - size) : magnitude_text(size);
}

}  // namespace inlay::formats
