#include "vars/scalars.h"

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "base/strings.h"
#include "formats/regex.h"
#include "formats/yaml_schema.h"
#include "typing/big_integer.h"

namespace inlay::vars {
namespace {

const formats::Regex& yaml_moment_pattern() {
  static const formats::Regex pattern(
      R"(^(\d{4})-(\d\d?)-(\d\d?)(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|([-+])(\d\d?)(?::(\d\d))?))?)?$)");
  return pattern;
}

bool looks_like_yaml_moment(std::string_view text) {
  // A date without a time has two digits for its month and its day.
  return text.size() >= 10 && text[4] == '-' && yaml_moment_pattern().matches(text);
}

/// Python allows one `_` between two digits.
std::optional<std::string> without_underscores(std::string_view text, bool (*is_wanted)(char)) {
  std::string digits;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_') {
      digits += text[i];
    } else if (i == 0 || i + 1 == text.size() || !is_wanted(text[i - 1]) || !is_wanted(text[i + 1])) {
      return std::nullopt;
    }
  }
  return digits;
}

/// `prefixed_base` gives 0 unless `text` starts with `0x`, `0o` or `0b`.
int prefixed_base(std::string_view text) {
  const std::string prefix = ascii_lower(text.substr(0, 2));
  if (prefix == "0x") return 16;
  if (prefix == "0o") return 8;
  return prefix == "0b" ? 2 : 0;
}

YamlType numeric_type(std::string_view text) {
  if (is_digits(text) && (text[0] != '0' || text.size() == 1)) return YamlType::kInteger;
  if (text.find_first_not_of("0123456789abcdefABCDEFxiInNtTZ_.:+- \t") != std::string_view::npos)
    return YamlType::kText;
  static const formats::Regex integer(R"([-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*))");
  if (integer.matches(text)) return YamlType::kInteger;
  static const formats::Regex real(
      R"(([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))");
  if (real.matches(text)) return YamlType::kFloat;
  return looks_like_yaml_moment(text) ? YamlType::kDate : YamlType::kText;
}

// These take a number without its sign. Colons part its digits in base 60.

std::optional<std::string> unsigned_integer(std::string_view text, Dialect dialect) {
  const bool is_octal = dialect == Dialect::kAnsible && text.size() > 1 && text[0] == '0' && is_digit(text[1]);
  if (text.find(':') == std::string_view::npos) return parse_python_int(text, is_octal ? 8 : 0);
  std::string sum = "0";
  for (const std::string_view part : split(text, ":")) {
    const std::optional<std::string> digit = parse_python_int(part, 0);
    if (!digit) return std::nullopt;
    sum = typing::calculate_big_integer(typing::BigOperation::kMultiply, sum, "60");
    sum = typing::calculate_big_integer(typing::BigOperation::kAdd, sum, *digit);
  }
  return sum;
}

std::optional<double> unsigned_real(std::string_view text) {
  double sum = 0;
  for (const std::string_view part : split(text, ":")) {
    const bool is_word = part.size() > 1 && part[0] == '.' && is_letter(part[1]);
    const std::optional<double> digit = parse_python_float(part.substr(is_word ? 1 : 0));
    if (!digit) return std::nullopt;
    sum = sum * 60 + *digit;
  }
  return sum;
}

}  // namespace

int64_t Moment::microseconds() const {
  return formats::to_timestamp(civil, offset_minutes.value_or(0))->unix_seconds * 1'000'000 + microsecond;
}

std::string Moment::iso_text(char separator) const {
  std::string text = fmt::format("{:04}-{:02}-{:02}", civil.year, civil.month, civil.day);
  if (!has_time) return text;
  text += fmt::format("{}{:02}:{:02}:{:02}", separator, civil.hour, civil.minute, civil.second);
  if (microsecond != 0) text += fmt::format(".{:06}", microsecond);
  return offset_minutes ? text + formats::offset_text(*offset_minutes, ":") : text;
}

std::optional<Moment> parse_yaml_moment(std::string_view text) {
  const auto groups = yaml_moment_pattern().find(text);
  if (!groups) return std::nullopt;
  const auto number = [&](size_t group) { return std::stoi("0" + std::string((*groups)[group])); };
  Moment moment{.civil = {number(1), number(2), number(3), number(4), number(5), number(6)},
                .microsecond = std::stoi((std::string((*groups)[7]) + "000000").substr(0, 6)),
                .has_time = !(*groups)[4].empty()};
  if (!(*groups)[8].empty()) moment.offset_minutes = (number(10) * 60 + number(11)) * ((*groups)[9] == "-" ? -1 : 1);
  return moment.civil.year > 0 && formats::to_timestamp(moment.civil) ? std::optional(moment) : std::nullopt;
}

std::optional<std::string> parse_python_int(std::string_view text, int base) {
  if (base != 0 && (base < 2 || base > 36)) return std::nullopt;
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (const int prefixed = prefixed_base(text); prefixed != 0 && (base == 0 || base == prefixed)) {
    base = prefixed;
    text.remove_prefix(text.substr(2).starts_with('_') ? 3 : 2);
  }
  const auto bare = without_underscores(text, [](char c) { return c != '_'; });
  const auto digits = bare ? typing::parse_big_integer(*bare, base == 0 ? 10 : base) : std::nullopt;
  return digits && negative && *digits != "0" ? "-" + *digits : digits;
}

std::optional<double> parse_python_float(std::string_view text) {
  const auto bare = without_underscores(text, [](char c) { return is_digit(c); });
  // strtod also takes hexadecimal, and a NaN with a payload.
  if (!bare || bare->empty() || bare->find_first_of("xX(") != std::string::npos) return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(bare->c_str(), &end);
  return end == bare->c_str() + bare->size() ? std::optional(number) : std::nullopt;
}

std::string float_repr(double number) {
  if (std::isnan(number)) return "nan";
  if (std::isinf(number)) return number < 0 ? "-inf" : "inf";
  const double size = std::abs(number);
  const bool fixed = size == 0 || (size >= 1e-4 && size < 1e16);
  char buffer[40];
  const auto style = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(buffer, std::to_chars(buffer, std::end(buffer), number, style).ptr);
  if (fixed && text.find('.') == std::string::npos) text += ".0";
  return text;
}

bool has_template_marks(std::string_view text) {
  for (size_t at = text.find('{'); at < text.size() && at + 1 < text.size(); at = text.find('{', at + 1)) {
    if (text[at + 1] == '{' || text[at + 1] == '%' || text[at + 1] == '#') return true;
  }
  return text.starts_with(kJinjaHeader);
}

YamlType plain_type(std::string_view text) {
  if (text.empty() || formats::is_yaml_word(text, {"~", "null"})) return YamlType::kNull;
  if (is_digit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.') return numeric_type(text);
  return formats::is_yaml_word(text, {"true", "false", "yes", "no", "on", "off"}) ? YamlType::kBool : YamlType::kText;
}

std::optional<Value> yaml_number(std::string_view text, YamlType type, Dialect dialect) {
  if (type == YamlType::kBool) {
    const std::string word = ascii_lower(text);
    if (plain_type(word) != YamlType::kBool) return std::nullopt;
    return Value::boolean(word == "true" || word == "yes" || word == "on");
  }
  const std::string digits = replace_all(trim(text), "_", "");
  const bool negative = digits.starts_with('-');
  const bool has_sign = negative || digits.starts_with('+');
  const std::string_view bare = std::string_view(digits).substr(has_sign ? 1 : 0);
  if (type == YamlType::kFloat) {
    const std::optional<double> real = unsigned_real(bare);
    return real ? std::optional(Value::real(negative ? -*real : *real)) : std::nullopt;
  }
  if (const auto small = bare.starts_with('0') ? std::nullopt : number_from<int64_t>(bare); small > 0)
    return Value::integer(negative ? -*small : *small);
  const std::optional<std::string> whole = unsigned_integer(bare, dialect);
  if (!whole) return std::nullopt;
  return Value::decimal(negative ? typing::calculate_big_integer(typing::BigOperation::kSubtract, "0", *whole)
                                 : *whole);
}

}  // namespace inlay::vars
