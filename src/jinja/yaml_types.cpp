#include "jinja/yaml_types.h"

#include "base/strings.h"
#include "formats/regex.h"
#include "formats/yaml_schema.h"
#include "jinja/dates.h"
#include "jinja/python.h"

namespace inlay::jinja {
namespace {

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

std::optional<Object> unsigned_number(std::string_view text, YamlType type, Dialect dialect) {
  if (text.find(':') != std::string_view::npos) {
    std::optional<Object> sum = Object::integer(0);
    for (const std::string_view part : split(text, ":")) {
      const std::optional<Object> digit = unsigned_number(part, type, Dialect::kSalt);
      if (!digit) return std::nullopt;
      sum = force(calculate(Operator::kAdd, calculate(Operator::kMultiply, *sum, Object::integer(60)), *digit));
    }
    return sum;
  }
  if (type == YamlType::kFloat) {
    const std::optional<double> real =
        parse_float(text.size() > 1 && is_letter(text[1]) && text[0] == '.' ? text.substr(1) : text);
    return real ? std::optional(Object::real(*real)) : std::nullopt;
  }
  const bool octal = dialect == Dialect::kAnsible && text.size() > 1 && text[0] == '0' && is_digit(text[1]);
  return parse_int(text, octal ? 8 : 0);
}

}  // namespace

YamlType plain_type(std::string_view text) {
  if (text.empty() || formats::is_yaml_word(text, {"~", "null"})) return YamlType::kNull;
  if (is_digit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.') return numeric_type(text);
  return formats::is_yaml_word(text, {"true", "false", "yes", "no", "on", "off"}) ? YamlType::kBool : YamlType::kText;
}

std::optional<Object> yaml_number(std::string_view text, YamlType type, Dialect dialect) {
  if (type == YamlType::kBool) {
    const std::string word = ascii_lower(text);
    if (plain_type(word) != YamlType::kBool) return std::nullopt;
    return Object::boolean(word == "true" || word == "yes" || word == "on");
  }
  const std::string digits = replace_all(text, "_", "");
  const bool negative = digits.starts_with('-');
  const bool has_sign = negative || digits.starts_with('+');
  const std::optional<Object> number =
      unsigned_number(std::string_view(digits).substr(has_sign ? 1 : 0), type, dialect);
  return number && negative ? negated(*number) : number;
}

}  // namespace inlay::jinja
