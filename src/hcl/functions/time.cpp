#include "formats/time.h"

#include <array>
#include <cstdlib>

#include "base/strings.h"
#include "formats/go/duration.h"
#include "hcl/functions/functions.h"

namespace inlay::hcl::functions {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {"January",   "February", "March",    "April",
                                                      "May",       "June",     "July",     "August",
                                                      "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdays = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                       "Thursday", "Friday", "Saturday"};

formats::Timestamp timestamp_argument(const Call& call, size_t index) {
  if (const auto time = formats::parse_rfc3339(call.text(index))) return *time;
  throw Error({.summary = "not an RFC 3339 timestamp",
               .where = call.where(index),
               .detail = fmt::format("found \"{}\"", call.text(index)),
               .hint = "write a real date and time like 2024-03-01T12:00:00Z or 2024-03-01T12:00:00+01:00"});
}

std::optional<std::string> number_field(int number, size_t letters) {
  return letters <= 2 ? std::optional(fmt::format("{:0{}}", number, letters)) : std::nullopt;
}

std::optional<std::string> name_field(std::string_view name, size_t letters) {
  if (letters != 3 && letters != 4) return std::nullopt;
  return std::string(letters == 3 ? name.substr(0, 3) : name);
}

std::optional<std::string> zone_field(int offset, size_t letters) {
  if (letters == 2 || letters > 5) return std::nullopt;
  if (offset == 0 && letters <= 3) return letters == 1 ? "Z" : "UTC";
  return formats::offset_text(offset, letters == 1 || letters == 5 ? ":" : "");
}

/// `field` is one letter, repeated.
std::optional<std::string> date_field(std::string_view field, const formats::CivilTime& civil, int offset) {
  if (field == "YYYY") return fmt::format("{:04}", civil.year);
  if (field == "YY") return number_field(civil.year % 100, 2);
  if (field == "AA") return civil.hour < 12 ? "AM" : "PM";
  if (field == "aa") return civil.hour < 12 ? "am" : "pm";
  const size_t letters = field.size();
  switch (field.front()) {
    case 'M':
      return letters <= 2 ? number_field(civil.month, letters)
                          : name_field(kMonths.at(static_cast<size_t>(civil.month) - 1), letters);
    case 'D': return number_field(civil.day, letters);
    case 'E': return name_field(kWeekdays.at(static_cast<size_t>(civil.weekday)), letters);
    case 'h': return number_field(civil.hour, letters);
    case 'H': return number_field((civil.hour + 11) % 12 + 1, letters);
    case 'm': return number_field(civil.minute, letters);
    case 's': return number_field(civil.second, letters);
    case 'Z': return zone_field(offset, letters);
    default: return std::nullopt;
  }
}

/// A run of one letter, a quoted stretch, or a single other byte.
std::string_view first_token(std::string_view format) {
  if (is_letter(format.front())) return format.substr(0, format.find_first_not_of(format.front()));
  if (!format.starts_with('\'')) return format.substr(0, 1);
  if (format.starts_with("''")) return format.substr(0, 2);
  size_t quote = format.find('\'', 1);
  while (quote != std::string_view::npos && format.substr(quote).starts_with("''"))
    quote = format.find('\'', quote + 2);
  return quote == std::string_view::npos ? format : format.substr(0, quote + 1);
}

std::string unquote(std::string_view token, const Range& where) {
  if (token.size() < 2 || !token.ends_with('\'')) {
    throw Error({.summary = "a quote in the date format is never closed",
                 .where = where,
                 .hint = "write two quotes for a quote itself"});
  }
  return token == "''" ? "'" : replace_all(token.substr(1, token.size() - 2), "''", "'");
}

Value format_date(const Call& call) {
  const formats::Timestamp time = timestamp_argument(call, 1);
  const formats::CivilTime civil = formats::to_civil(time);
  std::string result;
  for (std::string_view rest = call.text(0); !rest.empty();) {
    const std::string_view token = first_token(rest);
    rest.remove_prefix(token.size());
    if (token.starts_with('\'')) {
      result += unquote(token, call.where(0));
    } else if (!is_letter(token.front())) {
      result += token;
    } else if (const auto field = date_field(token, civil, time.offset_minutes)) {
      result += *field;
    } else {
      throw Error({.summary = "not a field that formatdate knows",
                   .where = call.where(0),
                   .detail = fmt::format("found `{}`", token),
                   .hint = "put plain letters in single quotes; 'inlay functions formatdate' lists the fields"});
    }
    check_text_size(result.size());
  }
  return Value::text(std::move(result));
}

Value time_add(const Call& call) {
  using std::chrono::seconds;
  formats::Timestamp time = timestamp_argument(call, 0);
  const auto duration = formats::parse_duration(call.text(1));
  if (!duration) {
    throw Error({.summary = "not a duration",
                 .where = call.where(1),
                 .detail = fmt::format("found \"{}\"", call.text(1)),
                 .hint = "write it like 1h30m or -90s; the largest unit is h, so a day is 24h"});
  }
  const auto fractions = *duration % seconds(1) + std::chrono::nanoseconds(time.nanoseconds);
  time.unix_seconds += *duration / seconds(1) + std::chrono::floor<seconds>(fractions).count();
  return Value::text(formats::rfc3339_text(time));
}

constexpr Function kTimeFunctions[] = {
    {.signature = "formatdate(format: string, timestamp: string) -> string",
     .doc = "Rewrites an RFC 3339 timestamp. The fields are `YYYY` and `YY`; `M` to `MMMM` for the month; `D` and "
            "`DD`; `EEE` and `EEEE` for the weekday; `h` and `hh` (0 to 23); `H` and `HH` (1 to 12); `AA` and `aa` for "
            "AM or PM; `m` and `mm`; `s` and `ss`; and `Z`, `ZZZ`, `ZZZZ` and `ZZZZZ` for the zone. Other letters go "
            "in single quotes.",
     .example = {R"(formatdate("EEE D MMM YYYY 'at' hh:mm", "2024-03-01T18:05:00Z"))", R"("Fri 1 Mar 2024 at 18:05")"},
     .run = format_date},
    {.signature = "timeadd(timestamp: string, duration: string) -> string",
     .doc = "Adds a duration such as `1h30m` or `-90s` to an RFC 3339 timestamp.",
     .example = {R"(timeadd("2024-02-28T12:00:00Z", "36h"))", R"("2024-03-01T00:00:00Z")"},
     .run = time_add},
};

}  // namespace

Group time_functions() { return {"Time", kTimeFunctions}; }

}  // namespace inlay::hcl::functions
