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
    {"attr(value, name)", attr},
    {"bool(value)", to_bool},
    {"default|d(value, default_value?, boolean?)", default_value, Builtin::Trait::kOnDemand},
    {"extract(key, container, morekeys?)", extract},
    {"length|count(value)", [](const BuiltinCall& call) -> Slot { return Object::count(length(call[0])); }},
    {"mandatory(value, msg?)", mandatory},
    {"ternary(value, true_val, false_val, none_val?)", ternary, Builtin::Trait::kOnDemand},
    {"type_debug(value)",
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
    {"cycler(*)", cycler},
    {"dict|odict(*, **)", [](const BuiltinCall& call) -> Slot { return Object::dict(table_of_arguments(call)); }},
    {"joiner(sep?)", joiner},
    {"namespace(*, **)",
     [](const BuiltinCall& call) -> Slot { return make_special<Namespace>(table_of_arguments(call)); }},
    {"range(start, stop?, step?)", range},
    {"undef(hint?)", undef},
    {"raise(message)",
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
    {"defined(value)", is_defined<true>},
    {"undefined(value)", is_defined<false>},
    {"none(value)", is<&Object::is_none>, Builtin::Trait::kAsksAbout},
    {"boolean(value)", is<&Object::is_bool>, Builtin::Trait::kAsksAbout},
    {"true(value)", is_exactly<true>, Builtin::Trait::kAsksAbout},
    {"false(value)", is_exactly<false>, Builtin::Trait::kAsksAbout},
    {"integer(value)",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(call[0].is_whole() && !call[0].is_bool()); },
     Builtin::Trait::kAsksAbout},
    {"float(value)", is<&Object::is_float>, Builtin::Trait::kAsksAbout},
    {"number(value)", is<&Object::is_number>, Builtin::Trait::kAsksAbout},
    {"string(value)", is<&Object::is_text>, Builtin::Trait::kAsksAbout},
    {"escaped(value)", is<&Object::is_markup>, Builtin::Trait::kAsksAbout},
    {"mapping(value)", is<&Object::is_dict>, Builtin::Trait::kAsksAbout},
    {"list(value)", is<&Object::is_list>, Builtin::Trait::kAsksAbout},
    {"iterable|sequence(value)", [](const BuiltinCall& call) -> Slot { return Object::boolean(is_iterable(call[0])); },
     Builtin::Trait::kAsksAbout},
    {"callable(value)", is_callable},
    {"sameas(value, other)", is_same, Builtin::Trait::kAsksAbout},
    {"filter(name)", is_builtin<Role::kFilter>},
    {"test(name)", is_builtin<Role::kTest>},
    {"truthy(value, convert_bool?)", is_truthy<true>},
    {"falsy(value, convert_bool?)", is_truthy<false>},
    {"eq|equalto|==(value, other)",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(equal(call[0], call[1])); }},
    {"ne|!=(value, other)", [](const BuiltinCall& call) -> Slot { return Object::boolean(!equal(call[0], call[1])); }},
    {"lt|lessthan|<(value, other)", is_ordered<std::is_lt>},
    {"le|<=(value, other)", is_ordered<std::is_lteq>},
    {"gt|greaterthan|>(value, other)", is_ordered<std::is_gt>},
    {"ge|>=(value, other)", is_ordered<std::is_gteq>},
    {"in(value, seq)", [](const BuiltinCall& call) -> Slot { return Object::boolean(contains(call[1], call[0])); }},
    {"contains(seq, value)",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(contains(call[0], call[1])); }},
    {"subset|issubset(list, other)", [](const BuiltinCall& call) { return is_subset(call[0], call[1]); }},
    {"superset|issuperset(list, other)", [](const BuiltinCall& call) { return is_subset(call[1], call[0]); }},
    {"all(list)",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(std::ranges::all_of(call.items(0), is_true)); }},
    {"any(list)",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(std::ranges::any_of(call.items(0), is_true)); }},
    {"even(number)", [](const BuiltinCall& call) { return leaves(call, Object::integer(2), 0); }},
    {"odd(number)", [](const BuiltinCall& call) { return leaves(call, Object::integer(2), 1); }},
    {"divisibleby(number, num)", [](const BuiltinCall& call) { return leaves(call, call.slot(1), 0); }},
    {"nan|isnan(value)",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(call[0].is_float() && std::isnan(call.real(0))); }},
    {"lower(value)", [](const BuiltinCall& call) -> Slot { return Object::boolean(is_all_lower(call.printed(0))); }},
    {"upper(value)", [](const BuiltinCall& call) -> Slot { return Object::boolean(is_all_upper(call.printed(0))); }},
    {"uri(text, schemes?)", is_uri},
    {"url(text, schemes?)", is_url},
    {"urn(text)", [](const BuiltinCall& call) -> Slot { return Object::boolean(scheme_of(call.text(0)) == "urn"); }},
};

}  // namespace

Builtins core_filters() { return kCoreFilters; }

Builtins core_functions() { return kCoreFunctions; }

Builtins core_tests() { return kCoreTests; }

}  // namespace inlay::jinja
