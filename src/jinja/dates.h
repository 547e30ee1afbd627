#pragma once
#include "formats/time.h"
#include "jinja/python.h"

/// Python's `date`, `datetime` and `timedelta`.
namespace inlay::jinja {

struct Moment {
  formats::CivilTime civil;
  int microsecond = 0;
  /// East of UTC; nothing for a time that names no zone.
  std::optional<int> offset_minutes;
  bool has_time = true;

  /// Since 1970, taking a time without a zone for UTC.
  int64_t microseconds() const;
  /// Throws outside the years 1 to 9999.
  static Moment at(double unix_microseconds, std::optional<int> offset_minutes = {});
  /// `2024-03-09T10:11:12+00:00`, with `separator` for the `T`.
  std::string iso_text(char separator) const;
};

class Date final : public Special {
 public:
  explicit Date(const Moment& when) : moment(when) {}

  std::string_view type_name() const override { return moment.has_time ? "datetime" : "date"; }
  std::optional<Slot> attribute(std::string_view name) override;
  std::span<const Builtin> methods() const override;
  std::string text() const override { return moment.iso_text(' '); }
  std::string representation() const override;
  void clear() override {}

  Moment moment;
};

/// Whether it is a date or a duration.
bool is_time(const Object& object);
/// Nothing unless both are dates, or both durations.
std::optional<std::strong_ordering> order_times(const Object& a, const Object& b);
std::optional<Object> calculate_times(Operator operation, const Object& a, const Object& b);

/// `strftime`
std::string format_time(const Moment& moment, std::string_view format);
/// The zone is this machine's.
Moment local_moment(double unix_seconds);

bool looks_like_yaml_moment(std::string_view text);
/// Nothing when there is no such date.
std::optional<Moment> parse_yaml_moment(std::string_view text);

}  // namespace inlay::jinja
