#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "jinja/builtins/tables.h"
#include "jinja/text.h"

/// The tests that are about any value.
namespace inlay::jinja {
namespace {

template <bool (Object::*kIs)() const>
Slot is(const Call& call) {
  return Object::boolean((call[0].*kIs)());
}

template <bool kWanted>
Slot is_defined(const Call& call) {
  return Object::boolean(look_if_defined(call.slot(0)).is_undefined() != kWanted);
}

template <bool kWanted>
Slot is_exactly(const Call& call) {
  return Object::boolean(call[0].is_bool() && truth(call[0]) == kWanted);
}

template <bool (*kHolds)(std::partial_ordering)>
Slot is_ordered(const Call& call) {
  return Object::boolean(kHolds(order(call[0], call[1])));
}

Slot leaves(const Call& call, const Slot& divisor, int64_t remainder) {
  return Object::boolean(equal(look(calculate(Operator::kModulo, call.slot(0), divisor)), Object::integer(remainder)));
}

Slot is_same(const Call& call) {
  const Object a = call[0];
  const Object b = call[1];
  if (a.kind() != b.kind()) return Object::boolean(false);
  return Object::boolean(a.kind() >= Object::Kind::kList ? a.cell() == b.cell() : equal(a, b));
}

template <bool kWanted>
Slot is_truthy(const Call& call) {
  const Object value = call[0];
  const std::string word = value.is_text() && call.flag(1) ? ascii_lower(trim(value.as_text())) : "";
  constexpr std::string_view kFalseWords[] = {"n", "no", "off", "0", "false", "f"};
  return Object::boolean((truth(value) && std::ranges::find(kFalseWords, word) == std::end(kFalseWords)) == kWanted);
}

Slot is_subset(const Object& small, const Object& large) {
  Table members;
  for (const Slot& item : iterate(large)) members.set(look(item), {});
  return Object::boolean(
      std::ranges::all_of(iterate(small), [&](const Slot& item) { return members.find(look(item)) != nullptr; }));
}

template <Role kRole>
Slot is_builtin(const Call& call) {
  return Object::boolean(call[0].is_text() && find_builtin(kRole, call.dialect(), call.text(0)) != nullptr);
}

Slot is_callable(const Call& call) {
  const auto* special = call[0].special<Special>();
  return Object::boolean(special != nullptr && special->callable());
}

bool is_true(const Slot& item) { return truth(look(item)); }

/// Empty when there is none.
std::string scheme_of(std::string_view uri) {
  const std::string_view scheme = uri.substr(0, uri.find(':'));
  const auto allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == '-' || c == '.'; };
  const bool valid =
      !scheme.empty() && scheme.size() < uri.size() && is_letter(scheme[0]) && std::ranges::all_of(scheme, allowed);
  return valid ? ascii_lower(scheme) : "";
}

Slot is_uri(const Call& call) {
  const std::string scheme = scheme_of(call.text(0));
  return Object::boolean(!scheme.empty() && (!call.given(1) || contains(call[1], Object::text(scheme))));
}

Slot is_url(const Call& call) {
  const std::string_view text = call.text(0);
  const std::string scheme = scheme_of(text);
  const std::string_view rest = text.substr(std::min(scheme.size() + 1, text.size()));
  const bool has_host = rest.starts_with("//") && rest.find_first_of("/?#", 2) != 2 && rest.size() > 2;
  return Object::boolean(is_true(is_uri(call)) && (has_host || scheme == "file"));
}

constexpr Builtin kCoreTests[] = {
    {"defined(value)", is_defined<true>},
    {"undefined(value)", is_defined<false>},
    {"none(value)", is<&Object::is_none>, Builtin::Trait::kAsksAbout},
    {"boolean(value)", is<&Object::is_bool>, Builtin::Trait::kAsksAbout},
    {"true(value)", is_exactly<true>, Builtin::Trait::kAsksAbout},
    {"false(value)", is_exactly<false>, Builtin::Trait::kAsksAbout},
    {"integer(value)",
     [](const Call& call) -> Slot { return Object::boolean(call[0].is_whole() && !call[0].is_bool()); },
     Builtin::Trait::kAsksAbout},
    {"float(value)", is<&Object::is_float>, Builtin::Trait::kAsksAbout},
    {"number(value)", is<&Object::is_number>, Builtin::Trait::kAsksAbout},
    {"string(value)", is<&Object::is_text>, Builtin::Trait::kAsksAbout},
    {"escaped(value)", is<&Object::is_markup>, Builtin::Trait::kAsksAbout},
    {"mapping(value)", is<&Object::is_dict>, Builtin::Trait::kAsksAbout},
    {"list(value)", is<&Object::is_list>, Builtin::Trait::kAsksAbout},
    {"iterable|sequence(value)", [](const Call& call) -> Slot { return Object::boolean(is_iterable(call[0])); },
     Builtin::Trait::kAsksAbout},
    {"callable(value)", is_callable},
    {"sameas(value, other)", is_same, Builtin::Trait::kAsksAbout},
    {"filter(name)", is_builtin<Role::kFilter>},
    {"test(name)", is_builtin<Role::kTest>},
    {"truthy(value, convert_bool?)", is_truthy<true>},
    {"falsy(value, convert_bool?)", is_truthy<false>},
    {"eq|equalto|==(value, other)", [](const Call& call) -> Slot { return Object::boolean(equal(call[0], call[1])); }},
    {"ne|!=(value, other)", [](const Call& call) -> Slot { return Object::boolean(!equal(call[0], call[1])); }},
    {"lt|lessthan|<(value, other)", is_ordered<std::is_lt>},
    {"le|<=(value, other)", is_ordered<std::is_lteq>},
    {"gt|greaterthan|>(value, other)", is_ordered<std::is_gt>},
    {"ge|>=(value, other)", is_ordered<std::is_gteq>},
    {"in(value, seq)", [](const Call& call) -> Slot { return Object::boolean(contains(call[1], call[0])); }},
    {"contains(seq, value)", [](const Call& call) -> Slot { return Object::boolean(contains(call[0], call[1])); }},
    {"subset|issubset(list, other)", [](const Call& call) { return is_subset(call[0], call[1]); }},
    {"superset|issuperset(list, other)", [](const Call& call) { return is_subset(call[1], call[0]); }},
    {"all(list)",
     [](const Call& call) -> Slot { return Object::boolean(std::ranges::all_of(call.items(0), is_true)); }},
    {"any(list)",
     [](const Call& call) -> Slot { return Object::boolean(std::ranges::any_of(call.items(0), is_true)); }},
    {"even(number)", [](const Call& call) { return leaves(call, Object::integer(2), 0); }},
    {"odd(number)", [](const Call& call) { return leaves(call, Object::integer(2), 1); }},
    {"divisibleby(number, num)", [](const Call& call) { return leaves(call, call.slot(1), 0); }},
    {"nan|isnan(value)",
     [](const Call& call) -> Slot { return Object::boolean(call[0].is_float() && std::isnan(call.real(0))); }},
    {"lower(value)", [](const Call& call) -> Slot { return Object::boolean(is_all_lower(call.printed(0))); }},
    {"upper(value)", [](const Call& call) -> Slot { return Object::boolean(is_all_upper(call.printed(0))); }},
    {"uri(text, schemes?)", is_uri},
    {"url(text, schemes?)", is_url},
    {"urn(text)", [](const Call& call) -> Slot { return Object::boolean(scheme_of(call.text(0)) == "urn"); }},
};

}  // namespace

Builtins core_tests() { return kCoreTests; }

}  // namespace inlay::jinja
