#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/strings.h"
#include "formats/go/go.h"

namespace inlay::formats::go {
namespace {

/// A part of Go's reference time, and what it stands for.
using LayoutField = std::pair<std::string_view, std::string>;

/// Of two fields that start alike, the longer comes first.
std::vector<LayoutField> layout_fields(const CivilTime& civil) {
  const std::tm parts = to_tm(civil);
  const auto name = [&](const char* format) {
    std::array<char, 16> text{};
    return std::string(text.data(), std::strftime(text.data(), text.size(), format, &parts));
  };
  const std::string month = name("%B");
  const std::string weekday = name("%A");
  const int hour = (civil.hour + 11) % 12 + 1;
  const int day_of_year = parts.tm_yday + 1;
  const auto two = [](int number) { return fmt::format("{:02}", number); };
  return {{"January", month},
          {"Jan", month.substr(0, 3)},
          {"Monday", weekday},
          {"Mon", weekday.substr(0, 3)},
          {"MST", "UTC"},
          {"2006", fmt::format("{:04}", civil.year)},
          {"_2006", fmt::format("_{:04}", civil.year)},
          {"002", fmt::format("{:03}", day_of_year)},
          {"__2", fmt::format("{:3}", day_of_year)},
          {"_2", fmt::format("{:2}", civil.day)},
          {"01", two(civil.month)},
          {"02", two(civil.day)},
          {"03", two(hour)},
          {"04", two(civil.minute)},
          {"05", two(civil.second)},
          {"06", two(civil.year % 100)},
          {"15", two(civil.hour)},
          {"1", std::to_string(civil.month)},
          {"2", std::to_string(civil.day)},
          {"3", std::to_string(hour)},
          {"4", std::to_string(civil.minute)},
          {"5", std::to_string(civil.second)},
          {"PM", civil.hour < 12 ? "AM" : "PM"},
          {"pm", civil.hour < 12 ? "am" : "pm"},
          {"-07:00:00", "+00:00:00"},
          {"-070000", "+000000"},
          {"-07:00", "+00:00"},
          {"-0700", "+0000"},
          {"-07", "+00"},
          {"Z07:00:00", "Z"},
          {"Z070000", "Z"},
          {"Z07:00", "Z"},
          {"Z0700", "Z"},
          {"Z07", "Z"}};
}

/// The size of a fraction such as `.000` or `,999` at the start of `layout`, or 0.
size_t fraction_size(std::string_view layout) {
  if (layout.size() < 2 || (layout[0] != '.' && layout[0] != ',') || (layout[1] != '0' && layout[1] != '9')) return 0;
  const size_t end = std::min(layout.find_first_not_of(layout[1], 1), layout.size());
  return end < layout.size() && is_digit(layout[end]) ? 0 : end;
}

}  // namespace

std::string formatted_time(const Timestamp& time, std::string_view layout) {
  const std::vector<LayoutField> fields = layout_fields(to_civil({time.unix_seconds}));
  const auto starts_layout = [&](const LayoutField& field) {
    const bool is_short_name = field.first == "Jan" || field.first == "Mon";
    return layout.starts_with(field.first) &&
           !(is_short_name && layout.size() > 3 && layout[3] >= 'a' && layout[3] <= 'z');
  };
  std::string text;
  while (!layout.empty()) {
    size_t size = fraction_size(layout);
    if (size > 0) {
      const std::string fraction = fmt::format("{}{:09}", layout[0], time.nanoseconds).substr(0, size);
      text += layout[1] == '0' ? fraction : trim_end(trim_end(fraction, "0"), ".,");
    } else {
      const auto field = std::ranges::find_if(fields, starts_layout);
      size = field != fields.end() ? field->first.size() : 1;
      text += field != fields.end() ? field->second : layout.substr(0, 1);
    }
    layout.remove_prefix(size);
  }
  return text;
}

}  // namespace inlay::formats::go
