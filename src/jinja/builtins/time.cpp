#include <chrono>
#include <cstring>
#include <ctime>

#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/dates.h"
#include "jinja/interpreter.h"

namespace inlay::jinja {
namespace {

double current_seconds(const BuiltinCall& call) {
  const auto read_clock = [] {
    return Value::real(std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count());
  };
  return call.interpreter().environment().context.reader->once("jinja clock", read_clock).as_real();
}

Moment utc_or_local_moment(double seconds, bool utc) {
  return utc ? moment_at(seconds * 1e6, 0) : local_moment(seconds);
}

Slot now(const BuiltinCall& call) {
  Moment moment = utc_or_local_moment(current_seconds(call), call.flag(0));
  moment.offset_minutes.reset();
  return call.flag(1) ? Object::text(format_time(moment, call.text(1))) : make_special<Date>(moment);
}

Slot format_seconds(const BuiltinCall& call) {
  const std::optional<double> seconds = call.given(1) ? parse_float(call.printed(1)) : current_seconds(call);
  if (!seconds) throw_bad_argument(fmt::format("{} is no number of seconds", excerpt(call[1])));
  const std::string format = replace_all(call.text(0), "%s", str(whole_part(*seconds)));
  return Object::text(format_time(utc_or_local_moment(*seconds, call.flag(2)), format));
}

/// `strptime`, which lacks Python's `%f`.
Slot to_datetime(const BuiltinCall& call) {
  const std::string text(call.text(0));
  const std::string_view format = call.text(1, "%Y-%m-%d %H:%M:%S");
  std::tm parts{.tm_mday = 1};
  Moment moment;
  const char* rest = text.c_str();
  const std::vector<std::string_view> pieces = split(format, "%f");
  for (size_t i = 0; i < pieces.size() && rest != nullptr; ++i) {
    const std::string_view digits =
        std::string_view(rest).substr(0, i == 0 ? 0 : std::min<size_t>(std::strspn(rest, "0123456789"), 6));
    if (!digits.empty()) moment.microsecond = std::stoi((std::string(digits) + "00000").substr(0, 6));
    rest = strptime(rest + digits.size(), std::string(pieces[i]).c_str(), &parts);
  }
  moment.civil = formats::from_tm(parts);
  if (rest != text.c_str() + text.size() || moment.civil.year < 1 || !formats::to_timestamp(moment.civil)) {
    throw_bad_argument(fmt::format("{} is no date in the format {}", excerpt(call[0]), format));
  }
  if (format.find("%z") != std::string_view::npos) moment.offset_minutes = static_cast<int>(parts.tm_gmtoff / 60);
  return make_special<Date>(moment);
}

/// Salt's `strftime` takes the date first: a date, seconds, ISO text, or None for now.
Slot salt_strftime(const BuiltinCall& call) {
  const Object when = call[0];
  std::optional<Moment> moment;
  if (const Date* date = when.special<Date>()) {
    moment = date->moment;
  } else if (const std::optional<double> seconds = when.is_none() ? current_seconds(call) : parse_float(str(when))) {
    moment = local_moment(*seconds);
  } else {
    moment = parse_yaml_moment(str(when));
  }
  if (!moment) throw_bad_argument(fmt::format("{} is no date", excerpt(when)));
  return Object::text(format_time(*moment, call.text(1, "%Y-%m-%d")));
}

constexpr Builtin kTimeFilters[] = {
    {"strftime(format, second?, utc?)",
     "Writes a time in a format such as `%Y-%m-%d`. The time is `second`, counted from 1970, or else the present.",
     format_seconds},
    {"to_datetime(text, format?)", "Parses a date and a time. The default format is `%Y-%m-%d %H:%M:%S`.", to_datetime},
};
constexpr Builtin kSaltTimeFilters[] = {
    {"strftime|date_format(date, format?)",
     "Writes a date, a number of seconds since 1970 or, for none, the present time. The default format is `%Y-%m-%d`.",
     salt_strftime},
};
constexpr Builtin kTimeFunctions[] = {
    {"now(utc?, fmt?)",
     "Gives the present date and time, which stays the same throughout a run. With `fmt`, it gives a string in that "
     "format.",
     now},
};

}  // namespace

Builtins time_filters() { return kTimeFilters; }
Builtins salt_time_filters() { return kSaltTimeFilters; }
Builtins time_functions() { return kTimeFunctions; }

}  // namespace inlay::jinja
