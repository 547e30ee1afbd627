#pragma once
#include "formats/time.h"
#include "jinja/python.h"
#include "vars/scalars.h"

/// Python's `date`, `datetime` and `timedelta`.
namespace inlay::jinja {

using vars::Moment;
using vars::parse_yaml_moment;

/// Throws outside the years 1 to 9999.
Moment moment_at(double unix_microseconds, std::optional<int> offset_minutes = {});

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

/// `is_time` says whether it is a date or a duration.
bool is_time(const Object& object);
/// `order_times` gives nothing unless both are dates, or both durations.
std::optional<std::strong_ordering> order_times(const Object& a, const Object& b);
std::optional<Object> calculate_times(Arithmetic operation, const Object& a, const Object& b);

/// `format_time` is Python's `strftime`.
std::string format_time(const Moment& moment, std::string_view format);
/// The zone is this machine's.
Moment local_moment(double unix_seconds);

}  // namespace inlay::jinja
