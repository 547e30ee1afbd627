#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "jinja/builtins/builtins.h"

namespace inlay::jinja {
namespace {

std::optional<double> real_of(const Object& value) {
  if (value.is_number()) return value.as_real();
  return value.is_text() ? parse_float(value.as_text()) : std::nullopt;
}

Slot to_int(const BuiltinCall& call) {
  const Object value = call[0];
  if (value.is_whole()) return value.is_bool() ? Object::integer(value.as_integer()) : value;
  if (value.is_text()) {
    if (auto whole = parse_int(value.as_text(), static_cast<int>(std::clamp<int64_t>(call.integer(2, 10), -1, 99))))
      return *whole;
  }
  if (const std::optional<double> real = real_of(value); real && std::isfinite(*real)) return whole_part(*real);
  return call.passed(1) ? call.slot(1) : Object::integer(0);
}

Slot to_float(const BuiltinCall& call) {
  if (const std::optional<double> real = real_of(call[0])) return Object::real(*real);
  return call.passed(1) ? call.slot(1) : Object::real(0);
}

Slot absolute(const BuiltinCall& call) {
  const Object opposite = negated(call[0]);
  return order(opposite, Object::integer(0)) >= 0 && truth(opposite) ? opposite : negated(opposite);
}

/// Python rounds a tie to the even digit, going by the exact binary value.
Object rounded(const Object& number, int64_t digits) {
  const double real = number.as_real();
  if (digits < 0) {
    const double unit = std::pow(10.0, static_cast<double>(std::min<int64_t>(-digits, 308)));
    const double result = std::nearbyint(real / unit) * unit;
    return number.is_whole() ? whole_part(result) : Object::real(result);
  }
  if (number.is_whole() || !std::isfinite(real)) return number;
  if (digits == 0) return Object::real(std::nearbyint(real));
  return Object::real(*parse_float(fmt::format("{:.{}f}", real, digits)));
}

Slot round_number(const BuiltinCall& call) {
  const int64_t digits = std::clamp<int64_t>(call.integer(1, 0), -400, 400);
  const std::string_view method = call.text(2, "common");
  if (method == "common") return rounded(call[0], digits);
  if (method != "ceil" && method != "floor") throw_bad_argument("the method is common, ceil or floor");
  const double scale = std::pow(10.0, static_cast<double>(digits));
  const double scaled = call.real(0) * scale;
  return Object::real(((method == "ceil" ? std::ceil(scaled) : std::floor(scaled)) + 0.0) / scale);
}

Slot finite(double result) {
  if (!std::isfinite(result)) throw_bad_argument("the result is too large, or is no real number");
  return Object::real(result);
}

Slot logarithm(const BuiltinCall& call) {
  if (!call.given(1)) return finite(std::log(call.real(0)));
  return finite(call.real(1) == 10 ? std::log10(call.real(0)) : std::log(call.real(0)) / std::log(call.real(1)));
}

Slot root(const BuiltinCall& call) {
  const bool square = !call.given(1) || call.real(1) == 2;
  return finite(square ? std::sqrt(call.real(0)) : std::pow(call.real(0), 1 / call.real(1)));
}

/// Each is 1024, or 1000, times the one before.
constexpr std::string_view kUnits = "BKMGTPEZY";

double unit_size(size_t unit, double base = 1024) { return std::pow(base, static_cast<double>(unit)); }

Slot filesizeformat(const BuiltinCall& call) {
  const std::optional<double> bytes = real_of(call[0]);
  if (!bytes) throw_wrong_type("a number", call[0]);
  const bool binary = call.flag(1);
  const double base = binary ? 1024 : 1000;
  if (*bytes < base) return Object::text(*bytes == 1 ? "1 Byte" : str(whole_part(*bytes)) + " Bytes");
  size_t unit = 1;
  while (unit + 1 < kUnits.size() && *bytes >= unit_size(unit + 1, base)) ++unit;
  const char letter = unit == 1 && !binary ? 'k' : kUnits[unit];
  return Object::text(fmt::format("{:.1f} {}{}B", *bytes / unit_size(unit, base), letter, binary ? "i" : ""));
}

Slot human_readable(const BuiltinCall& call) {
  const double size = call.real(0);
  const std::string wanted = ascii_upper(call.text(2, ""));
  size_t unit = kUnits.size() - 1;
  while (unit > 0 && (wanted.empty() ? size < unit_size(unit) : wanted != kUnits.substr(unit, 1))) --unit;
  const std::string_view word = call.flag(1) ? "bits" : "Bytes";
  const std::string name = unit == 0 ? std::string(word) : std::string{kUnits[unit], word[0]};
  return Object::text(fmt::format("{:.2f} {}", size / unit_size(unit), name));
}

bool names_unit(std::string_view name, size_t unit, bool bits) {
  constexpr std::string_view kPrefixes[] = {"", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"};
  return name.size() == 1 || (unit > 0 && name == std::string{kUnits[unit], bits ? 'b' : 'B'}) ||
         ascii_lower(name) == std::string(kPrefixes[unit]) + (bits ? "bit" : "byte");
}

Slot human_to_bytes(const BuiltinCall& call) {
  const std::string text = call.printed(0);
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parse_float(std::string_view(text).substr(0, digits));
  std::string_view name = trim(std::string_view(text).substr(digits));
  if (name.empty()) name = call.text(1, "B");
  const size_t unit = kUnits.find(ascii_upper(name.substr(0, 1)));
  if (!number || unit == std::string_view::npos || !names_unit(name, unit, call.flag(2))) {
    throw_bad_argument(fmt::format("{} is not a size like 512, 2G or '1.5 MB'", excerpt(call[0])));
  }
  return whole_part(std::nearbyint(*number * unit_size(unit)));
}

constexpr Builtin kNumberFilters[] = {
    {"abs(number)", "Gives the number without its sign.", absolute},
    {"filesizeformat(size, binary?)", "Writes a number of bytes like `4.1 MB`, or with `binary` like `3.9 MiB`.",
     filesizeformat},
    {"float(value, default?)",
     "Turns the value into a floating-point number. If it cannot, it gives `default`, or else 0.0.", to_float},
    {"human_readable(size, isbits?, unit?)",
     "Writes a number of bytes like `1.50 GB`, where each unit is 1024 times the one before.", human_readable},
    {"human_to_bytes(size, default_unit?, isbits?)",
     "Turns a size such as `2G` or `1.5 MB` into a number of bytes, where each unit is 1024 times the one before.",
     human_to_bytes},
    {"int(value, default?, base?)", "Turns the value into a whole number. If it cannot, it gives `default`, or else 0.",
     to_int},
    {"log(number, base?)", "Gives the logarithm to `base`, or else the natural one.", logarithm},
    {"pow(number, y)", "Raises the number to the power `y`.",
     [](const BuiltinCall& call) { return finite(std::pow(call.real(0), call.real(1))); }},
    {"root(number, base?)", "Gives the square root, or with `base=3` the cube root, and so on.", root},
    {"round(number, precision?, method?)",
     "Rounds to `precision` decimal places, which is 0 by default. `method` is `common`, `ceil` or `floor`.",
     round_number},
};

}  // namespace

Builtins number_filters() { return kNumberFilters; }

}  // namespace inlay::jinja
