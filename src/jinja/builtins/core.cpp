#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"
#include "jinja/text.h"

/// This file has Jinja's global functions, and the filters and tests that take any value.
namespace inlay::jinja {
namespace {

Slot default_value(const BuiltinCall& call) {
  const Object value = force(call.slot(0));
  const bool is_empty_text = value.is_undefined() && as_undefined(value).reason == Undefined::Reason::kNoElse;
  const bool missing = value.is_undefined() && !(is_empty_text && call.dialect() == Dialect::kAnsible);
  // A value that is there keeps its own runs, so it is looked at only if its truth matters.
  if (!missing && !value.is_unresolved() && !call.flag(2)) return value;
  look_if_defined(value);
  if (!missing && truth(call[0])) return value;
  return call.passed(1) ? call.slot(1) : Object::view("");
}

Slot mandatory(const BuiltinCall& call) {
  const Object value = force(call.slot(0));
  if (!value.is_undefined()) return value;
  look_if_defined(value);
  if (is_absence(value)) throw Error(as_undefined(value).diagnostic);
  const Undefined& missing = as_undefined(value);
  std::string detail = missing.key.is_none() ? "" : fmt::format("{} is not defined", excerpt(missing.key));
  throw Error({.summary = "a mandatory value is missing",
               .detail = call.given(1) ? call.printed(1) : std::move(detail),
               .hint = "set it in the data, or with -var"});
}

Slot ternary(const BuiltinCall& call) {
  const Object condition = call[0];
  if (condition.is_none() && call.given(3)) return call.slot(3);
  return call.slot(truth(condition) ? 1 : 2);
}

Slot to_bool(const BuiltinCall& call) {
  const Object value = call[0];
  if (!value.is_text()) return Object::boolean(equal(value, Object::integer(1)));
  const std::string word = ascii_lower(value.as_text());
  return Object::boolean(word == "yes" || word == "on" || word == "true" || word == "1");
}

Slot attr(const BuiltinCall& call) {
  const std::optional<Slot> found = find_attribute(call[0], call.text(1));
  return found ? *found : undefined(Undefined::Reason::kNoMember, call[1], call[0]);
}

Slot extract(const BuiltinCall& call) {
  Slot value = get_item(call[1], call[0]);
  if (!call.given(2)) return value;
  for (const Slot& key : call[2].is_list() ? call.items(2) : Items{call.slot(2)})
    value = get_item(look(value), look(key));
  return value;
}

constexpr Builtin kCoreFilters[] = {
    {"attr(value, name)",
     "Gives the attribute of the value that has this name. Unlike a dot, it does not look among the keys of a dict.",
     attr},
    {"bool(value)",
     "Gives true for `true`, `1` and the strings `yes`, `on`, `true` and `1` in any letter case, and false for all "
     "else.",
     to_bool},
    {"default|d(value, default_value?, boolean?)",
     "Gives `default_value` if the value is undefined. With `boolean=true`, it does so for an empty or false value "
     "too.",
     default_value, Builtin::Trait::kOnDemand},
    {"extract(key, container, morekeys?)",
     "Takes the value as a key, and gives what `container` holds under it. `morekeys` leads further down.", extract},
    {"length|count(value)", "Gives the number of items in a list or a dict, or of characters in a string.",
     [](const BuiltinCall& call) -> Slot { return Object::count(length(call[0])); }},
    {"mandatory(value, msg?)", "Gives the value, and fails with the message `msg` if it is undefined.", mandatory},
    {"ternary(value, true_val, false_val, none_val?)",
     "Gives `true_val` if the value is true, and `false_val` if it is not. For none it gives `none_val`, if there is "
     "one.",
     ternary, Builtin::Trait::kOnDemand},
    {"type_debug(value)", "Gives the name of the value's type, such as `str` or `dict`.",
     [](const BuiltinCall& call) -> Slot { return Object::view(type_name(look_if_defined(call.slot(0)))); }},
};

Slot range(const BuiltinCall& call) {
  const int64_t start = call.passed(1) ? call.integer(0) : 0;
  const int64_t stop = call.integer(call.passed(1) ? 1 : 0);
  const int64_t step = call.integer(2, 1);
  if (step == 0) throw_bad_argument("a range cannot step by zero");
  const long double count = std::max(std::ceil((static_cast<long double>(stop) - start) / step), 0.0L);
  check_item_count(static_cast<double>(count));
  Items numbers(static_cast<size_t>(count));
  spend(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = Object::integer(static_cast<int64_t>(static_cast<uint64_t>(start) + i * static_cast<uint64_t>(step)));
  }
  return Object::list(std::move(numbers));
}

Table table_of_arguments(const BuiltinCall& call) {
  if (call.rest().size() > 1) throw_bad_argument("it takes one dict or one list of pairs, and names");
  Table table;
  if (!call.rest().empty()) update(table, look(call.rest()[0]));
  for (const Pair& pair : call.options()) table.set(pair.key, pair.value);
  return table;
}

class Cycler final : public Special {
 public:
  explicit Cycler(Items items) : items_(std::move(items)) {}

  std::string_view type_name() const override { return "Cycler"; }
  std::optional<Slot> attribute(std::string_view name) override {
    return name == "current" ? std::optional(items_[position_]) : std::nullopt;
  }
  std::span<const Builtin> methods() const override { return kMethods; }
  void clear() override { items_.clear(); }

 private:
  static Slot next(const BuiltinCall& call) {
    Cycler& self = *call[0].special<Cycler>();
    return self.items_[std::exchange(self.position_, (self.position_ + 1) % self.items_.size())];
  }
  static Slot reset(const BuiltinCall& call) {
    call[0].special<Cycler>()->position_ = 0;
    return {};
  }
  static constexpr Builtin kMethods[] = {{"next(cycler)", next, Builtin::Trait::kMutates},
                                         {"reset(cycler)", reset, Builtin::Trait::kMutates}};

  Items items_;
  size_t position_ = 0;
};

Slot cycler(const BuiltinCall& call) {
  if (call.rest().empty()) throw_bad_argument("a cycler needs values to go through");
  return make_special<Cycler>(Items(call.rest().begin(), call.rest().end()));
}

/// A joiner is this, bound to a list of what it gives next and what it gives from then on.
constexpr Builtin kJoin = {"joiner(state)",
                           [](const BuiltinCall& call) {
                             Items& state = call[0].as_list().items;
                             return std::exchange(state[0], state[1]);
                           },
                           Builtin::Trait::kMutates};

Slot joiner(const BuiltinCall& call) {
  return make_special<BuiltinFunction>(
      kJoin, Object::list({Object::view(""), call.passed(0) ? call.slot(0) : Object::view(", ")}));
}

Slot undef(const BuiltinCall& call) {
  return undefined({.summary = "a variable must be set",
                    .detail = call.given(0) ? call.printed(0) : "",
                    .hint = "its default is undef(): give it a value in a higher layer"});
}

constexpr Builtin kCoreFunctions[] = {
    {"cycler(*)", "Gives an object that goes round its arguments, with `next()`, `current` and `reset()`.", cycler},
    {"dict|odict(*, **)",
     "Makes a dict from named arguments, from another dict or from a list of pairs. `dict.fromkeys(keys, value?)` "
     "makes one from a list of keys.",
     [](const BuiltinCall& call) -> Slot { return Object::dict(table_of_arguments(call)); }},
    {"joiner(sep?)",
     "Gives a function that prints nothing at its first call, and `sep` at each later one. The default is a comma and "
     "a space.",
     joiner},
    {"namespace(*, **)",
     "Makes an object whose attributes `set` can change from inside a loop, as in `{% set ns.found = true %}`.",
     [](const BuiltinCall& call) -> Slot { return make_special<Namespace>(table_of_arguments(call)); }},
    {"range(start, stop?, step?)",
     "Gives the whole numbers from `start` up to, but not including, `stop`. With one argument, it counts from 0 up to "
     "that.",
     range},
    {"undef(hint?)",
     "Gives an undefined value, so that a default can demand to be replaced. An error about it shows `hint`.", undef},
    {"raise(message)", "Stops the render with an error that shows the message.",
     [](const BuiltinCall& call) -> Slot {
       throw Error({.summary = "the template gave up",
                    .detail = call.printed(0),
                    .hint = "look at the condition that leads to this call"});
     }},
};

template <bool (Object::*kIs)() const>
Slot is(const BuiltinCall& call) {
  return Object::boolean((call[0].*kIs)());
}

template <bool kWanted>
Slot is_defined(const BuiltinCall& call) {
  return Object::boolean(look_if_defined(call.slot(0)).is_undefined() != kWanted);
}

template <bool kWanted>
Slot is_exactly(const BuiltinCall& call) {
  return Object::boolean(call[0].is_bool() && truth(call[0]) == kWanted);
}

template <bool (*kHolds)(std::partial_ordering)>
Slot is_ordered(const BuiltinCall& call) {
  return Object::boolean(kHolds(order(call[0], call[1])));
}

Slot leaves(const BuiltinCall& call, const Slot& divisor, int64_t remainder) {
  return Object::boolean(
      equal(look(calculate(Arithmetic::kModulo, call.slot(0), divisor)), Object::integer(remainder)));
}

Slot is_same(const BuiltinCall& call) {
  const Object a = call[0];
  const Object b = call[1];
  if (a.kind() != b.kind()) return Object::boolean(false);
  return Object::boolean(a.kind() >= Object::Kind::kList ? a.cell() == b.cell() : equal(a, b));
}

template <bool kWanted>
Slot is_truthy(const BuiltinCall& call) {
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
Slot is_builtin(const BuiltinCall& call) {
  return Object::boolean(call[0].is_text() && find_builtin(kRole, call.dialect(), call.text(0)) != nullptr);
}

Slot is_callable(const BuiltinCall& call) {
  const auto* special = call[0].special<Special>();
  return Object::boolean(special != nullptr && special->callable());
}

bool is_true(const Slot& item) { return truth(look(item)); }

/// The result of `scheme_of` is empty when there is none.
std::string scheme_of(std::string_view uri) {
  const std::string_view scheme = uri.substr(0, uri.find(':'));
  const bool valid =
      !scheme.empty() && scheme.size() < uri.size() && is_letter(scheme[0]) && is_alphanumeric_or(scheme, "+-.");
  return valid ? ascii_lower(scheme) : "";
}

Slot is_uri(const BuiltinCall& call) {
  const std::string scheme = scheme_of(call.text(0));
  return Object::boolean(!scheme.empty() && (!call.given(1) || contains(call[1], Object::text(scheme))));
}

Slot is_url(const BuiltinCall& call) {
  const std::string_view text = call.text(0);
  const std::string scheme = scheme_of(text);
  const std::string_view rest = text.substr(std::min(scheme.size() + 1, text.size()));
  const bool has_host = rest.starts_with("//") && rest.find_first_of("/?#", 2) != 2 && rest.size() > 2;
  return Object::boolean(is_true(is_uri(call)) && (has_host || scheme == "file"));
}

constexpr Builtin kCoreTests[] = {
    {"defined(value)", "Is true if the variable, key or secret exists.", is_defined<true>},
    {"undefined(value)", "Is true if the variable, key or secret does not exist.", is_defined<false>},
    {"none(value)", "Is true for none, which YAML writes as `null`.", is<&Object::is_none>, Builtin::Trait::kAsksAbout},
    {"boolean(value)", "Is true for the values `true` and `false`.", is<&Object::is_bool>, Builtin::Trait::kAsksAbout},
    {"true(value)", "Is true only for the value `true`.", is_exactly<true>, Builtin::Trait::kAsksAbout},
    {"false(value)", "Is true only for the value `false`.", is_exactly<false>, Builtin::Trait::kAsksAbout},
    {"integer(value)", "Is true for a whole number that is no float.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(call[0].is_whole() && !call[0].is_bool()); },
     Builtin::Trait::kAsksAbout},
    {"float(value)", "Is true for a floating-point number.", is<&Object::is_float>, Builtin::Trait::kAsksAbout},
    {"number(value)", "Is true for any number.", is<&Object::is_number>, Builtin::Trait::kAsksAbout},
    {"string(value)", "Is true for a string.", is<&Object::is_text>, Builtin::Trait::kAsksAbout},
    {"escaped(value)", "Is true for a string that `escape` or `safe` has declared safe for HTML.",
     is<&Object::is_markup>, Builtin::Trait::kAsksAbout},
    {"mapping(value)", "Is true for a dict.", is<&Object::is_dict>, Builtin::Trait::kAsksAbout},
    {"list(value)", "Is true for a list.", is<&Object::is_list>, Builtin::Trait::kAsksAbout},
    {"iterable|sequence(value)", "Is true for a value that a loop can go through, such as a list, a dict or a string.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(is_iterable(call[0])); }, Builtin::Trait::kAsksAbout},
    {"callable(value)", "Is true for a function or a macro.", is_callable},
    {"sameas(value, other)", "Is true if both are the very same list or dict, or are equal plain values of one type.",
     is_same, Builtin::Trait::kAsksAbout},
    {"filter(name)", "Is true if there is a filter of this name.", is_builtin<Role::kFilter>},
    {"test(name)", "Is true if there is a test of this name.", is_builtin<Role::kTest>},
    {"truthy(value, convert_bool?)",
     "Is true for a value that `if` takes as true. With `convert_bool`, strings such as `no` and `off` count as false.",
     is_truthy<true>},
    {"falsy(value, convert_bool?)",
     "Is true for a value that `if` takes as false. With `convert_bool`, strings such as `no` and `off` count as false "
     "too.",
     is_truthy<false>},
    {"eq|equalto|==(value, other)", "Is true if the value equals `other`.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(equal(call[0], call[1])); }},
    {"ne|!=(value, other)", "Is true if the value differs from `other`.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(!equal(call[0], call[1])); }},
    {"lt|lessthan|<(value, other)", "Is true if the value is less than `other`.", is_ordered<std::is_lt>},
    {"le|<=(value, other)", "Is true if the value is less than or equal to `other`.", is_ordered<std::is_lteq>},
    {"gt|greaterthan|>(value, other)", "Is true if the value is greater than `other`.", is_ordered<std::is_gt>},
    {"ge|>=(value, other)", "Is true if the value is greater than or equal to `other`.", is_ordered<std::is_gteq>},
    {"in(value, seq)", "Is true if the list, dict or string `seq` contains the value.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(contains(call[1], call[0])); }},
    {"contains(seq, value)", "Is true if the list, dict or string contains `value`.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(contains(call[0], call[1])); }},
    {"subset|issubset(list, other)", "Is true if each item of the list is also in `other`.",
     [](const BuiltinCall& call) { return is_subset(call[0], call[1]); }},
    {"superset|issuperset(list, other)", "Is true if the list has each item of `other`.",
     [](const BuiltinCall& call) { return is_subset(call[1], call[0]); }},
    {"all(list)", "Is true if every item of the list is true.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(std::ranges::all_of(call.items(0), is_true)); }},
    {"any(list)", "Is true if at least one item of the list is true.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(std::ranges::any_of(call.items(0), is_true)); }},
    {"even(number)", "Is true for an even number.",
     [](const BuiltinCall& call) { return leaves(call, Object::integer(2), 0); }},
    {"odd(number)", "Is true for an odd number.",
     [](const BuiltinCall& call) { return leaves(call, Object::integer(2), 1); }},
    {"divisibleby(number, num)", "Is true if dividing the number by `num` leaves no remainder.",
     [](const BuiltinCall& call) { return leaves(call, call.slot(1), 0); }},
    {"nan|isnan(value)", "Is true for the float that means \"not a number\".",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(call[0].is_float() && std::isnan(call.real(0))); }},
    {"lower(value)", "Is true if the text has letters, and all of them are in lower case.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(is_all_lower(call.printed(0))); }},
    {"upper(value)", "Is true if the text has letters, and all of them are in upper case.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(is_all_upper(call.printed(0))); }},
    {"uri(text, schemes?)",
     "Is true if the text starts with a scheme, such as `mailto:`. `schemes` lists those that count.", is_uri},
    {"url(text, schemes?)",
     "Is true if the text has a scheme and a host, or is a `file:` URL. `schemes` lists the schemes that count.",
     is_url},
    {"urn(text)", "Is true if the text starts with `urn:`.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(scheme_of(call.text(0)) == "urn"); }},
};

}  // namespace

Builtins core_filters() { return kCoreFilters; }

Builtins core_functions() { return kCoreFunctions; }

Builtins core_tests() { return kCoreTests; }

}  // namespace inlay::jinja
