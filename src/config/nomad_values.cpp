#include "config/nomad_values.h"

#include <charconv>
#include <cmath>
#include <optional>

#include "base/strings.h"
#include "formats/duration.h"

namespace inlay::config {
namespace {

using hcl1::Term;
using Kind = Term::Kind;

[[noreturn]] void refuse(Literal wanted) { throw Error({.summary = "a value has the wrong type", .hint = wanted}); }

/// Go's `ParseInt` with base 0: a sign, `0x`, `0o`, `0b` or a leading 0, and underscores between digits.
std::optional<int64_t> parse_integer(std::string_view text) {
  const std::string sign = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || !is_digit(text.front()) || text.ends_with('_') || text.find("__") != std::string_view::npos) {
    return std::nullopt;
  }
  int base = text.starts_with('0') ? 8 : 10;
  if (base == 8 && text.size() > 1 && is_letter(text[1])) {
    const size_t prefix = std::string_view("box").find(ascii_lower(text.substr(1, 1)));
    if (prefix == std::string_view::npos || text.find('-') != std::string_view::npos) return std::nullopt;
    base = prefix == 0 ? 2 : static_cast<int>(8 * prefix);
    text.remove_prefix(2);
  }
  const std::string digits = sign + replace_all(text, "_", "");
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return error == std::errc() && *end == '\0' ? std::optional(number) : std::nullopt;
}

double real_of(const Term& term) {
  double number = 0;
  const auto [end, error] = std::from_chars(term.text.data(), term.text.data() + term.text.size(), number);
  const bool is_number = term.kind == Kind::kInteger || term.kind == Kind::kFloat;
  if (!is_number || error != std::errc() || *end != '\0') refuse("write a decimal number, without quotes");
  return number;
}

int64_t integer_of(const Term& term, Typing typing) {
  if (typing == Typing::kLoose) {
    if (term.kind == Kind::kBool) return term.text == "true" ? 1 : 0;
    if (term.kind == Kind::kFloat && std::abs(real_of(term)) < 1e18) return static_cast<int64_t>(real_of(term));
    if (term.is_scalar() && term.text.empty()) return 0;
  }
  const bool fits = term.kind == Kind::kInteger || term.kind == Kind::kString;
  const std::optional<int64_t> number = fits ? parse_integer(term.text) : std::nullopt;
  if (!number) refuse("write a whole number; one that starts with 0 is octal");
  return *number;
}

bool bool_of(const Term& term, Typing typing) {
  const bool loose = typing == Typing::kLoose;
  if (loose && term.kind == Kind::kInteger) return integer_of(term, typing) != 0;
  if (loose && term.kind == Kind::kFloat) return real_of(term) != 0;
  const std::string word = ascii_lower(term.text);
  // The loose decoder knows "TRUE" and "True", but not "tRue".
  const bool spelled = !loose || term.text == ascii_upper(word) || term.text.ends_with(word.substr(1));
  if (term.is_scalar() && spelled) {
    if (word == "true" || word == "1" || (loose && word == "t")) return true;
    if (word == "false" || word == "0" || (loose && (word == "f" || word.empty()))) return false;
  }
  refuse("write true or false");
}

Value list_of(const Term& term, Typing typing) {
  if (typing == Typing::kLoose && term.is_scalar()) return Value::seq({decode_string(term, typing)});
  const bool is_empty_block = term.kind == Kind::kObject && term.items.empty();
  if (term.kind != Kind::kList && !is_empty_block) refuse("write a list, like [\"a\", \"b\"]");
  std::vector<Value> items;
  items.reserve(term.elements.size());
  for (const Term& element : term.elements) items.push_back(decode_string(element, typing));
  return Value::seq(std::move(items));
}

Value duration_of(const Key& key, const Term& term, Typing typing) {
  const Value text = decode_string(term, typing);
  // Nomad keeps an empty artifact timeout, and then refuses it.
  if (text.as_text().empty() && !key.row->path.starts_with("client.artifact.")) return {};
  const bool fails_later = key.shape() == Shape::kLateDuration && !formats::parse_duration(text.as_text());
  return fails_later ? text : parse_setting(key.shape(), text.as_text());
}

}  // namespace

Value decode_string(const Term& term, Typing typing) {
  if (!term.is_scalar()) refuse("write a string");
  if (typing == Typing::kLoose && (term.kind == Kind::kBool || term.kind == Kind::kInteger)) {
    return Value::text(std::to_string(integer_of(term, typing)));
  }
  if (typing == Typing::kLoose && term.kind == Kind::kFloat) return Value::text(fmt::format("{}", real_of(term)));
  return Value::text(term.text);
}

Value decode_any(const Term& term) {
  switch (term.kind) {
    case Kind::kInteger: return Value::integer(integer_of(term, Typing::kWeak));
    case Kind::kFloat: return Value::real(real_of(term));
    case Kind::kBool: return Value::boolean(term.text == "true");
    default: return Value::text(term.text);
  }
}

Value decode(const Key& key, const Term& term, Typing typing) {
  if (term.kind == Kind::kNull && key.shape() == Shape::kString) return {};
  switch (key.shape()) {
    case Shape::kBool: return Value::boolean(bool_of(term, typing));
    case Shape::kInteger: return Value::integer(integer_of(term, typing));
    case Shape::kFloat: return Value::real(real_of(term));
    case Shape::kDuration:
    case Shape::kLateDuration: return duration_of(key, term, typing);
    case Shape::kList: return list_of(term, typing);
    default: return decode_string(term, typing);
  }
}

}  // namespace inlay::config
