#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/strings.h"
#include "formats/go/go.h"
#include "formats/unicode.h"

namespace inlay::formats::go {
namespace {

constexpr std::string_view kEscaped = "\a\b\f\n\r\t\v\\";
constexpr std::string_view kEscapeLetters = "abfnrtv\\";

/// Takes the escape that follows a backslash off `rest`. Gives whether it is valid.
bool take_escape(std::string_view& rest, char quote, std::string& bytes) {
  const char letter = rest.empty() ? '\0' : rest.front();
  if (const size_t simple = kEscapeLetters.find(letter); simple != std::string_view::npos || letter == quote) {
    bytes += letter == quote ? quote : kEscaped[simple];
    rest.remove_prefix(1);
    return true;
  }
  const bool is_octal = is_digit(letter);
  const size_t kind = std::string_view("xuU").find(letter);
  if (!is_octal && kind == std::string_view::npos) return false;
  const size_t size = is_octal ? 3 : size_t{2} << kind;
  const std::string_view digits = rest.substr(is_octal ? 0 : 1, size);
  const std::optional<uint32_t> number = number_from<uint32_t>(digits, is_octal ? 8 : 16);
  if (!number || digits.size() != size) return false;
  rest.remove_prefix(size + (is_octal ? 0 : 1));
  if (size > 3 || quote == '\'') {
    append_utf8(bytes, *number);
  } else {
    bytes += static_cast<char>(*number);
  }
  return size > 3 ? *number <= 0x10FFFF && (*number < 0xD800 || *number > 0xDFFF) : *number <= 0xFF;
}

std::string shortest(double number, std::chars_format format) {
  std::array<char, 400> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, format).ptr};
}

/// Unlike C++, Go writes zeros after the shortest digits of a large number.
std::string shortest_fixed(double number) {
  const std::string scientific = shortest(number, std::chars_format::scientific);
  const size_t e = scientific.find('e');
  const int exponent = std::stoi(scientific.substr(e + 1));
  if (exponent < 16) return shortest(number, std::chars_format::fixed);
  std::string digits = replace_all(scientific.substr(0, e), ".", "");
  digits.resize(static_cast<size_t>(exponent) + (number < 0 ? 2 : 1), '0');
  return digits;
}

}  // namespace

bool is_printable(char32_t code_point) {
  return code_point == ' ' ||
         std::string_view("LMNPS").find(general_category(code_point).front()) != std::string_view::npos;
}

std::string quoted(std::string_view bytes, Kept kept, char quote) {
  std::string text(1, quote);
  while (!bytes.empty()) {
    const CodePoint next = first_code_point(bytes);
    const auto number = static_cast<uint32_t>(next.value);
    if (const size_t simple = kEscaped.find(bytes.front()); simple != std::string_view::npos) {
      text.append(1, '\\').append(1, kEscapeLetters[simple]);
    } else if (!next.valid || number < ' ' || number == 0x7F) {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    } else if (number < 0x80 || (kept == Kept::kPrintable && is_printable(next.value))) {
      text.append(bytes.front() == quote ? "\\" : "").append(bytes.substr(0, next.size));
    } else {
      text += number > 0xFFFF ? fmt::format("\\U{:08x}", number) : fmt::format("\\u{:04x}", number);
    }
    bytes.remove_prefix(next.size);
  }
  return text + quote;
}

std::optional<std::string> unquoted(std::string_view constant) {
  if (constant.size() < 2 || constant.front() != constant.back()) return std::nullopt;
  const char quote = constant.front();
  std::string_view rest = constant.substr(1, constant.size() - 2);
  if (quote == '`') return replace_all(rest, "\r", "");
  std::string bytes;
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '\n' || c == quote || (c == '\\' && !take_escape(rest, quote, bytes))) return std::nullopt;
    if (c != '\\') bytes += c;
  }
  return bytes;
}

std::string float_text(double number, char verb, std::optional<int> precision) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  if (precision) return fmt::format(fmt::runtime(fmt::format("{{:.{}{}}}", *precision, verb)), number);
  const double size = std::abs(number);
  const bool has_exponent = verb == 'e' || (verb == 'g' && size != 0 && (size < 1e-4 || size >= 1e6));
  return has_exponent ? shortest(number, std::chars_format::scientific) : shortest_fixed(number);
}

std::optional<double> parse_float(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const bool is_hex = ascii_lower(text.substr(0, 2)) == "0x" && text.find_first_of("pP") != std::string_view::npos;
  if (text.starts_with('-') || text.find('(') != std::string_view::npos) return std::nullopt;
  const auto number = is_hex ? number_from<double>(text.substr(2), std::chars_format::hex) : number_from<double>(text);
  return number ? std::optional(sign * *number) : std::nullopt;
}

}  // namespace inlay::formats::go
