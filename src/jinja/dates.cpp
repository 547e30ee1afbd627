#include "jinja/dates.h"

#include <cmath>
#include <ctime>

#include "base/strings.h"
#include "jinja/builtin.h"

namespace inlay::jinja {
namespace {

using formats::offset_text;

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kDay = 86'400 * kSecond;
/// The start of the year 1 and the end of the year 9999, in seconds since 1970.
constexpr double kEarliest = -62'135'596'800;
constexpr double kLatest = 253'402'300'799;

int64_t floored(int64_t number, int64_t unit) { return number / unit - (number % unit < 0 ? 1 : 0); }

void check_range(double unix_seconds) {
  if (!(unix_seconds >= kEarliest && unix_seconds <= kLatest))
    throw Error({.summary = "a date is out of range", .hint = "keep it within the years 1 to 9999"});
}

class Duration final : public Special {
 public:
  explicit Duration(int64_t span) : microseconds(span) {
    if (std::abs(span) / kSecond > static_cast<int64_t>(kLatest - kEarliest))
      throw Error({.summary = "a duration is too long", .hint = "check its number and its unit"});
  }

  std::string_view type_name() const override { return "timedelta"; }

  std::optional<Slot> attribute(std::string_view name) override {
    if (name == "days") return Object::integer(days());
    if (name == "seconds") return Object::integer(rest() / kSecond);
    if (name == "microseconds") return Object::integer(rest() % kSecond);
    return std::nullopt;
  }

  std::span<const Builtin> methods() const override {
    static constexpr Builtin kMethods[] = {{"total_seconds(duration)", [](const BuiltinCall& call) -> Slot {
                                              const int64_t span = call[0].special<Duration>()->microseconds;
                                              return Object::real(static_cast<double>(span) / kSecond);
                                            }}};
    return kMethods;
  }

  std::string text() const override {
    const int64_t seconds = rest() / kSecond;
    std::string shown = days() == 0 ? "" : fmt::format("{} day{}, ", days(), std::abs(days()) == 1 ? "" : "s");
    shown += fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    return rest() % kSecond == 0 ? shown : fmt::format("{}.{:06}", shown, rest() % kSecond);
  }

  void clear() override {}

  int64_t microseconds;

 private:
  int64_t days() const { return floored(microseconds, kDay); }
  int64_t rest() const { return microseconds - days() * kDay; }
};

const Moment& moment_of(const BuiltinCall& call) { return call[0].special<Date>()->moment; }

int64_t weekday(const Moment& moment) { return (formats::to_tm(moment.civil).tm_wday + 6) % 7; }

Slot timestamp(const BuiltinCall& call) {
  const Moment& moment = moment_of(call);
  if (moment.offset_minutes) return Object::real(static_cast<double>(moment.microseconds()) / kSecond);
  std::tm parts = formats::to_tm(moment.civil);
  parts.tm_isdst = -1;
  return Object::real(static_cast<double>(std::mktime(&parts)) + static_cast<double>(moment.microsecond) / kSecond);
}

Slot date_part(const BuiltinCall& call) {
  const formats::CivilTime& civil = moment_of(call).civil;
  return make_special<Date>(Moment{.civil = {civil.year, civil.month, civil.day}, .has_time = false});
}

constexpr Builtin kDateMethods[] = {
    {"strftime(date, format)",
     [](const BuiltinCall& call) -> Slot { return Object::text(format_time(moment_of(call), call.text(1))); }},
    {"isoformat(date)", [](const BuiltinCall& call) -> Slot { return Object::text(moment_of(call).iso_text('T')); }},
    {"weekday(date)", [](const BuiltinCall& call) -> Slot { return Object::integer(weekday(moment_of(call))); }},
    {"isoweekday(date)", [](const BuiltinCall& call) -> Slot { return Object::integer(weekday(moment_of(call)) + 1); }},
    {"timestamp(date)", timestamp},
    {"date(date)", date_part},
};

/// The fields that the C library lacks, or takes from the machine's zone.
std::optional<std::string> own_field(const Moment& moment, char letter) {
  if (letter == 'f') return fmt::format("{:06}", moment.microsecond);
  if (letter == 'z') return moment.offset_minutes ? offset_text(*moment.offset_minutes, "") : "";
  if (letter != 'Z') return std::nullopt;
  if (!moment.offset_minutes) return "";
  return *moment.offset_minutes == 0 ? "UTC" : "UTC" + offset_text(*moment.offset_minutes, ":");
}

Moment moment_from(int64_t microseconds, std::optional<int> offset_minutes) {
  const int64_t seconds = floored(microseconds, kSecond);
  check_range(static_cast<double>(seconds));
  return {.civil = formats::to_civil({.unix_seconds = seconds, .offset_minutes = offset_minutes.value_or(0)}),
          .microsecond = static_cast<int>(microseconds - seconds * kSecond),
          .offset_minutes = offset_minutes};
}

}  // namespace

Moment moment_at(double unix_microseconds, std::optional<int> offset_minutes) {
  check_range(unix_microseconds / kSecond);
  return moment_from(std::llround(unix_microseconds), offset_minutes);
}

std::optional<Slot> Date::attribute(std::string_view name) {
  const formats::CivilTime& civil = moment.civil;
  const std::pair<std::string_view, int> parts[] = {{"year", civil.year},
                                                    {"month", civil.month},
                                                    {"day", civil.day},
                                                    {"hour", civil.hour},
                                                    {"minute", civil.minute},
                                                    {"second", civil.second},
                                                    {"microsecond", moment.microsecond}};
  for (const auto& [part, number] : std::span(parts).first(moment.has_time ? std::size(parts) : 3)) {
    if (part == name) return Object::integer(number);
  }
  return std::nullopt;
}

std::span<const Builtin> Date::methods() const { return kDateMethods; }

std::string Date::representation() const {
  const formats::CivilTime& civil = moment.civil;
  std::string text = fmt::format("datetime.{}({}, {}, {}", type_name(), civil.year, civil.month, civil.day);
  if (moment.has_time) text += fmt::format(", {}, {}", civil.hour, civil.minute);
  if (civil.second != 0 || moment.microsecond != 0) text += fmt::format(", {}", civil.second);
  if (moment.microsecond != 0) text += fmt::format(", {}", moment.microsecond);
  if (moment.offset_minutes == 0) {
    text += ", tzinfo=datetime.timezone.utc";
  } else if (const auto offset = moment.offset_minutes) {
    text += fmt::format(", tzinfo=datetime.timezone(datetime.timedelta({}seconds={}))", *offset < 0 ? "days=-1, " : "",
                        (*offset + 1440) % 1440 * 60);
  }
  return text + ")";
}

bool is_time(const Object& object) {
  return object.special<Date>() != nullptr || object.special<Duration>() != nullptr;
}

std::optional<std::strong_ordering> order_times(const Object& a, const Object& b) {
  if (!is_time(a) || type_name(a) != type_name(b)) return std::nullopt;
  if (const Date* date = a.special<Date>())
    return date->moment.microseconds() <=> b.special<Date>()->moment.microseconds();
  return a.special<Duration>()->microseconds <=> b.special<Duration>()->microseconds;
}

std::optional<Object> calculate_times(Arithmetic operation, const Object& a, const Object& b) {
  if ((operation != Arithmetic::kAdd && operation != Arithmetic::kSubtract) || !is_time(a) || !is_time(b))
    return std::nullopt;
  const Date* date = a.special<Date>();
  if (const Date* other = b.special<Date>()) {
    if (date == nullptr && operation == Arithmetic::kAdd) return calculate_times(operation, b, a);
    if (date == nullptr || operation == Arithmetic::kAdd) return std::nullopt;
    return make_special<Duration>(date->moment.microseconds() - other->moment.microseconds());
  }
  const int64_t change = b.special<Duration>()->microseconds * (operation == Arithmetic::kAdd ? 1 : -1);
  if (date == nullptr) return make_special<Duration>(a.special<Duration>()->microseconds + change);
  Moment moved = moment_from(date->moment.microseconds() + change, date->moment.offset_minutes);
  moved.has_time = date->moment.has_time;
  return make_special<Date>(moved);
}

std::string format_time(const Moment& moment, std::string_view format) {
  const std::tm parts = formats::to_tm(moment.civil);
  std::string text;
  for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%')) {
    text += format.substr(0, at);
    format.remove_prefix(at);
    const std::string field(format.substr(0, std::min(format.find_first_not_of("-_0^#EO", 1), format.size()) + 1));
    format.remove_prefix(field.size());
    char buffer[128];
    const std::optional<std::string> own = own_field(moment, field.back());
    text += own ? *own : std::string(buffer, std::strftime(buffer, sizeof buffer, field.c_str(), &parts));
    check_text_size(static_cast<double>(text.size()));
  }
  return text.append(format);
}

Moment local_moment(double unix_seconds) {
  check_range(unix_seconds);
  const auto whole = static_cast<std::time_t>(unix_seconds);
  std::tm parts{};
  localtime_r(&whole, &parts);
  return moment_at(unix_seconds * kSecond, static_cast<int>(parts.tm_gmtoff / 60));
}

}  // namespace inlay::jinja
