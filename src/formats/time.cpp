#include "formats/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "base/strings.h"

namespace inlay::formats {
namespace {

/// In `shape`, a 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::equal(text.begin(), text.end(), shape.begin(), shape.end(),
                    [](char given, char wanted) { return wanted == '0' ? is_digit(given) : given == wanted; });
}

int number_at(std::string_view text, size_t at, size_t size) {
  int number = 0;
  for (const char digit : text.substr(at, size)) number = number * 10 + (digit - '0');
  return number;
}

std::optional<int32_t> parse_offset(std::string_view text) {
  if (text == "Z") return 0;
  if (!has_shape(text, "+00:00") && !has_shape(text, "-00:00")) return std::nullopt;
  const int hours = number_at(text, 1, 2);
  const int minutes = number_at(text, 4, 2);
  if (hours > 23 || minutes > 59) return std::nullopt;
  return (hours * 60 + minutes) * (text.front() == '-' ? -1 : 1);
}

}  // namespace

std::tm to_tm(const CivilTime& civil) {
  std::tm parts{.tm_sec = civil.second,
                .tm_min = civil.minute,
                .tm_hour = civil.hour,
                .tm_mday = civil.day,
                .tm_mon = civil.month - 1,
                .tm_year = civil.year - 1900};
  timegm(&parts);
  return parts;
}

CivilTime from_tm(const std::tm& parts) {
  return {parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour,
          parts.tm_min,         parts.tm_sec,     parts.tm_wday};
}

CivilTime to_civil(const Timestamp& time) {
  const std::time_t local = time.unix_seconds + time.offset_minutes * 60;
  std::tm parts{};
  gmtime_r(&local, &parts);
  return from_tm(parts);
}

std::optional<Timestamp> to_timestamp(const CivilTime& civil, int32_t offset_minutes) {
  std::tm parts = to_tm(civil);
  // timegm has carried a field that was out of range into the next one.
  const bool exists = parts.tm_sec == civil.second && parts.tm_min == civil.minute && parts.tm_hour == civil.hour &&
                      parts.tm_mday == civil.day && parts.tm_mon == civil.month - 1;
  if (!exists) return std::nullopt;
  return Timestamp{.unix_seconds = timegm(&parts) - offset_minutes * 60, .offset_minutes = offset_minutes};
}

std::optional<Timestamp> parse_rfc3339(std::string_view text) {
  static constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, kShape.size()), kShape)) return std::nullopt;
  std::string_view rest = text.substr(kShape.size());
  std::string fraction;
  if (rest.starts_with('.')) {
    fraction = rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1);
    if (fraction.empty()) return std::nullopt;
    rest.remove_prefix(1 + fraction.size());
  }
  fraction.resize(9, '0');
  const auto offset = parse_offset(rest);
  if (!offset) return std::nullopt;
  auto time = to_timestamp({number_at(text, 0, 4), number_at(text, 5, 2), number_at(text, 8, 2), number_at(text, 11, 2),
                            number_at(text, 14, 2), number_at(text, 17, 2)},
                           *offset);
  if (time) time->nanoseconds = number_at(fraction, 0, 9);
  return time;
}

std::string rfc3339_text(const Timestamp& time) {
  const CivilTime civil = to_civil(time);
  const std::string zone = time.offset_minutes == 0 ? "Z" : offset_text(time.offset_minutes, ":");
  return fmt::format("{}{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}", civil.year < 0 ? "-" : "", std::abs(civil.year),
                     civil.month, civil.day, civil.hour, civil.minute, civil.second, zone);
}

std::string offset_text(int offset_minutes, std::string_view separator) {
  const int size = std::abs(offset_minutes);
  return fmt::format("{}{:02}{}{:02}", offset_minutes < 0 ? '-' : '+', size / 60, separator, size % 60);
}

}  // namespace inlay::formats
