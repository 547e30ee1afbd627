#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "base/strings.h"
#include "formats/go/literals.h"
#include "formats/regex.h"
#include "formats/time.h"
#include "secrets/document/document.h"

namespace inlay::secrets {
namespace {

/// YAML knows each word in lower case, capitalised and in capitals.
bool is_word(std::string_view text, std::string_view lower) {
  if (text.size() != lower.size() || ascii_lower(text) != lower) return false;
  return text.substr(1) == lower.substr(1) || text == ascii_upper(lower);
}

std::string_view unsigned_part(std::string_view text) {
  return text.starts_with('-') || text.starts_with('+') ? text.substr(1) : text;
}

std::optional<std::string> integer_text(std::optional<int64_t> number) {
  if (!number) return std::nullopt;
  return std::to_string(*number);
}

std::optional<double> decimal_number(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string::npos) return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (*end != '\0' || std::isinf(number)) return std::nullopt;
  return number;
}

/// Gives the shortest digits that read back, padded with zeros in place of an exponent.
std::string without_exponent(double number) {
  std::array<char, 32> buffer{};
  std::to_chars(buffer.data(), &buffer.back(), std::abs(number), std::chars_format::scientific);
  const std::vector<std::string_view> parts = split(buffer.data(), "e");
  std::string digits = replace_all(parts[0], ".", "");
  const int exponent = std::stoi(std::string(parts[1]));
  if (exponent < 0) digits.insert(0, static_cast<size_t>(-exponent), '0');
  const auto whole = static_cast<size_t>(std::max(exponent, 0)) + 1;
  if (digits.size() > whole) digits.insert(whole, ".");
  digits.resize(std::max(digits.size(), whole), '0');
  return std::signbit(number) ? "-" + digits : digits;
}

std::optional<std::string> time_text(std::string_view text) {
  if (text.size() < 8 || text[4] != '-' || !is_digit(text[0])) return std::nullopt;
  static const formats::Regex pattern(
      R"(^(\d{4})-(\d\d?)-(\d\d?)(?:([Tt ]) *(\d\d?):(\d\d?):(\d\d?)(\.\d+)?(Z|[-+]\d\d:\d\d)?)?$)");
  const std::optional<formats::Regex::Groups> found = pattern.find(text);
  if (!found) return std::nullopt;
  const formats::Regex::Groups& part = *found;
  // Go's YAML library takes a time with a zone only after a T, and one without a zone only after a space.
  if (part[9].empty() != (part[4].empty() || part[4] == " ")) return std::nullopt;
  const bool is_utc = part[9].empty() || part[9].ends_with("00:00");
  std::string time =
      fmt::format("{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}:{:0>2}{}{}", part[1], part[2], part[3], part[5], part[6], part[7],
                  trim_end(trim_end(part[8].substr(0, 10), "0"), "."), is_utc ? "Z" : part[9]);
  if (!formats::parse_rfc3339(time)) return std::nullopt;
  return time;
}

std::optional<Scalar> resolve_number(std::string_view text) {
  const std::string_view magnitude = unsigned_part(text);
  if (magnitude.starts_with('.') && is_word(magnitude.substr(1), "inf")) {
    return Scalar{ScalarType::kFloat, text[0] == '-' ? "-Inf" : "+Inf"};
  }
  if (text == ".nan" || text == ".NaN" || text == ".NAN") return Scalar{ScalarType::kFloat, "NaN"};
  if (auto time = time_text(text)) return Scalar{ScalarType::kTime, *std::move(time)};
  std::string digits = replace_all(text, "_", "");
  if (auto integer = integer_text(formats::parse_go_integer(digits)))
    return Scalar{ScalarType::kInt, *std::move(integer)};
  if (decimal_number(digits)) return Scalar{ScalarType::kFloat, std::move(digits)};
  return std::nullopt;
}

}  // namespace

Scalar resolve_plain(std::string_view text) {
  if (text.empty() || text == "~" || is_word(text, "null")) return {ScalarType::kNull};
  if (is_word(text, "true")) return {ScalarType::kBool, "True"};
  if (is_word(text, "false")) return {ScalarType::kBool, "False"};
  if (is_digit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.') {
    if (std::optional<Scalar> number = resolve_number(text)) return *std::move(number);
  }
  return {ScalarType::kString, std::string(text)};
}

std::optional<std::string> canonical_text(const Scalar& scalar) {
  const std::string& text = scalar.text;
  switch (scalar.type) {
    case ScalarType::kInt: return integer_text(number_from<int64_t>(text.starts_with('+') ? text.substr(1) : text));
    case ScalarType::kTime: return time_text(text);
    case ScalarType::kBool: {
      const Scalar truth = resolve_plain(text);
      return truth.type == ScalarType::kBool ? std::optional(truth.text) : std::nullopt;
    }
    case ScalarType::kFloat: {
      if (text == "+Inf" || text == "-Inf" || text == "NaN") return text;
      const std::optional<double> number = decimal_number(text);
      return number ? std::optional(without_exponent(*number)) : std::nullopt;
    }
    default: return text;
  }
}

}  // namespace inlay::secrets
