#pragma once
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace inlay::formats {

/// A moment, with the offset from UTC that it is written in.
struct Timestamp {
  int64_t unix_seconds = 0;
  int32_t nanoseconds = 0;
  /// The offset counts east of UTC.
  int32_t offset_minutes = 0;
};

/// What a calendar and a clock show.
struct CivilTime {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  /// 0 is Sunday. `to_timestamp` ignores it.
  int weekday = 4;
};

/// `to_tm` converts a time for the C library, with the day of the week and of the year filled in.
std::tm to_tm(const CivilTime& civil);
CivilTime from_tm(const std::tm& parts);

/// `to_civil` gives the time at the timestamp's own offset.
CivilTime to_civil(const Timestamp& time);
/// `to_timestamp` gives nothing when there is no such date or time of day.
std::optional<Timestamp> to_timestamp(const CivilTime& civil, int32_t offset_minutes = 0);

/// `2024-03-01T12:00:00Z`, with an optional fraction, and `+01:00` in place of `Z`.
std::optional<Timestamp> parse_rfc3339(std::string_view text);
/// `rfc3339_text` writes the time in whole seconds.
std::string rfc3339_text(const Timestamp& time);

/// `+01:00`, with `separator` for the colon.
std::string offset_text(int offset_minutes, std::string_view separator);

}  // namespace inlay::formats
