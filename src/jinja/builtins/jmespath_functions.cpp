#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/builtins/jmespath.h"

namespace inlay::jinja {
namespace {

std::string_view jmes_type(const Object& value) {
  if (value.is_none()) return "null";
  if (value.is_bool()) return "boolean";
  if (value.is_number()) return "number";
  if (value.is_text()) return "string";
  if (value.is_sequence()) return "array";
  return value.is_dict() ? "object" : type_name(value);
}

/// The arguments of a call, checked against its function's row.
struct JmesCall {
  std::string_view name;
  /// An expression with `&` has None here.
  std::vector<Object> values;
  const JmesNode* reference = nullptr;

  const Object& operator[](size_t index) const { return values[index]; }

  /// `types` has names that bars part.
  void require(const Object& value, std::string_view types) const {
    if (types == "any" || std::ranges::count(split(types, "|"), jmes_type(value)) > 0) return;
    refuse_jmespath(
        fmt::format("{}() takes {} here, and is given {}", name, replace_all(types, "|", " or "), jmes_type(value)));
  }

  /// Looks at items that must all be of one and the same among `types`.
  std::vector<Object> alike(const Items& items, std::string_view types) const {
    std::vector<Object> all = look_at_all(items);
    for (const Object& item : all) require(item, &item == all.data() ? types : jmes_type(all.front()));
    return all;
  }

  Items mapped(const Object& list) const {
    return vector_of<Slot>(list.items(), [&](const Slot& item) { return search_jmespath(*reference, item); });
  }

  /// Gives what the first argument's items are compared by.
  std::vector<Object> keys() const {
    return alike(reference != nullptr ? mapped(values[0]) : values[0].items(), "number|string");
  }
};

/// As in Python, floats are added with what each addition loses carried along.
Slot jmes_sum(const JmesCall& call) {
  const std::vector<Object> numbers = call.alike(call[0].items(), "number");
  if (std::ranges::none_of(numbers, &Object::is_float)) {
    Slot whole = Object::integer(0);
    for (const Object& number : numbers) whole = calculate(Arithmetic::kAdd, whole, number);
    return whole;
  }
  double sum = 0;
  double lost = 0;
  for (const Object& number : numbers) {
    const double term = number.as_real();
    const double next = sum + term;
    lost += std::abs(sum) >= std::abs(term) ? (sum - next) + term : (term - next) + sum;
    sum = next;
  }
  return Object::real(std::isfinite(lost) ? sum + lost : sum);
}

Slot jmes_average(const JmesCall& call) {
  return truth(call[0]) ? calculate(Arithmetic::kDivide, jmes_sum(call), Object::count(length(call[0]))) : Slot();
}

Slot jmes_extreme(const JmesCall& call) {
  const std::vector<Object> keys = call.keys();
  if (keys.empty()) return {};
  const bool wants_least = call.name.starts_with("min");
  const auto best = std::ranges::min_element(
      keys, [&](const Object& a, const Object& b) { return wants_least ? order(a, b) < 0 : order(a, b) > 0; });
  return call[0].items()[static_cast<size_t>(best - keys.begin())];
}

Slot jmes_rounded(const JmesCall& call) {
  if (call[0].is_whole()) return call[0];
  return whole_part(call.name == "ceil" ? std::ceil(call[0].as_real()) : std::floor(call[0].as_real()));
}

Slot jmes_absolute(const JmesCall& call) {
  if (call[0].is_float()) return Object::real(std::abs(call[0].as_real()));
  return order(call[0], Object::integer(0)) < 0 ? negated(call[0]) : call[0];
}

Slot jmes_join(const JmesCall& call) {
  call.alike(call[1].items(), "string");
  return joined(call[1].items(), call[0]);
}

Slot jmes_merge(const JmesCall& call) {
  Table merged;
  for (const Object& object : call.values) update(merged, object);
  return Object::dict(std::move(merged));
}

Slot jmes_not_null(const JmesCall& call) {
  const auto found = std::ranges::find_if_not(call.values, &Object::is_none);
  return found != call.values.end() ? *found : Object();
}

Slot jmes_sort(const JmesCall& call) { return Object::list(sorted_by(call[0].items(), call.keys(), false)); }

Slot jmes_to_number(const JmesCall& call) {
  if (!call[0].is_text()) return jmes_type(call[0]) == "number" ? call[0] : Object();
  if (std::optional<Object> whole = parse_int(call[0].as_text(), 10)) return *std::move(whole);
  const std::optional<double> real = parse_float(call[0].as_text());
  return real ? Object::real(*real) : Object();
}

Slot jmes_to_string(const JmesCall& call) {
  return call[0].is_text() ? call[0] : Object::text(dump_json(call[0], {.item_separator = ",", .key_separator = ":"}));
}

struct JmesFunction {
  std::string_view name;
  /// Spaces part the types of the parameters. `&` is an expression, and `...` repeats the one before it.
  std::string_view parameters;
  Slot (*run)(const JmesCall&);
};

constexpr JmesFunction kJmesFunctions[] = {
    {"abs", "number", jmes_absolute},
    {"avg", "array", jmes_average},
    {"ceil", "number", jmes_rounded},
    {"contains", "array|string any",
     [](const JmesCall& call) -> Slot { return Object::boolean(contains(call[0], call[1])); }},
    {"ends_with", "string string",
     [](const JmesCall& call) -> Slot { return Object::boolean(call[0].as_text().ends_with(call[1].as_text())); }},
    {"floor", "number", jmes_rounded},
    {"join", "string array", jmes_join},
    {"keys", "object", [](const JmesCall& call) -> Slot { return Object::list(iterate(call[0])); }},
    {"length", "string|array|object", [](const JmesCall& call) -> Slot { return Object::count(length(call[0])); }},
    {"map", "& array", [](const JmesCall& call) -> Slot { return Object::list(call.mapped(call[1])); }},
    {"max", "array", jmes_extreme},
    {"max_by", "array &", jmes_extreme},
    {"merge", "object ...", jmes_merge},
    {"min", "array", jmes_extreme},
    {"min_by", "array &", jmes_extreme},
    {"not_null", "any ...", jmes_not_null},
    {"reverse", "array|string",
     [](const JmesCall& call) -> Slot { return slice(call[0], {}, {}, Object::integer(-1)); }},
    {"sort", "array", jmes_sort},
    {"sort_by", "array &", jmes_sort},
    {"starts_with", "string string",
     [](const JmesCall& call) -> Slot { return Object::boolean(call[0].as_text().starts_with(call[1].as_text())); }},
    {"sum", "array", jmes_sum},
    {"to_array", "any",
     [](const JmesCall& call) -> Slot { return call[0].is_sequence() ? call[0] : Object::list({call[0]}); }},
    {"to_number", "any", jmes_to_number},
    {"to_string", "any", jmes_to_string},
    {"type", "any", [](const JmesCall& call) -> Slot { return Object::view(jmes_type(call[0])); }},
    {"values", "object", [](const JmesCall& call) -> Slot { return Object::list(values_of(call[0].table())); }},
};

}  // namespace

Slot call_jmespath_function(const JmesNode& call, const Slot& subject) {
  const auto* function = std::ranges::find(kJmesFunctions, call.value.as_text(), &JmesFunction::name);
  if (function == std::end(kJmesFunctions))
    refuse_jmespath(fmt::format("there is no function {}()", call.value.as_text()));
  std::vector<std::string_view> types = split(function->parameters, " ");
  if (types.back() == "...") types.assign(std::max<size_t>(call.children.size(), 1), std::string_view(types.front()));
  if (types.size() != call.children.size())
    refuse_jmespath(fmt::format("{}() takes {}", function->name, counted(types.size(), "argument")));
  JmesCall checked{function->name};
  for (size_t i = 0; i < types.size(); ++i) {
    const JmesNode& argument = call.children[i];
    if (types[i] != "&") {
      checked.require(checked.values.emplace_back(look(search_jmespath(argument, subject))), types[i]);
      continue;
    }
    if (argument.kind != JmesNode::Kind::kReference)
      refuse_jmespath(fmt::format("{}() takes an expression with & before it", function->name));
    checked.reference = &argument.children.front();
    checked.values.emplace_back();
  }
  return function->run(checked);
}

}  // namespace inlay::jinja
