#include "nomad_agent/values.h"

#include <cmath>
#include <optional>

#include "base/numbers.h"
#include "base/strings.h"
#include "formats/duration.h"
#include "formats/go_literals.h"

namespace inlay::nomad_agent {
namespace {

using formats::hcl1::Term;
using Kind = Term::Kind;

[[noreturn]] void refuse(Literal wanted) { throw Error({.summary = "a value has the wrong type", .hint = wanted}); }

double real_of(const Term& term) {
  const bool is_number = term.kind == Kind::kInteger || term.kind == Kind::kFloat;
  const std::optional<double> number = is_number ? number_from<double>(term.text) : std::nullopt;
  if (!number) refuse("write a decimal number, without quotes");
  return *number;
}

int64_t integer_of(const Term& term, Typing typing) {
  if (typing == Typing::kLoose) {
    if (term.kind == Kind::kBool) return term.text == "true" ? 1 : 0;
    if (term.kind == Kind::kFloat && std::abs(real_of(term)) < 1e18) return static_cast<int64_t>(real_of(term));
    if (term.is_scalar() && term.text.empty()) return 0;
  }
  const bool fits = term.kind == Kind::kInteger || term.kind == Kind::kString;
  const std::optional<int64_t> number = fits ? formats::parse_go_integer(term.text) : std::nullopt;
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

}  // namespace inlay::nomad_agent
