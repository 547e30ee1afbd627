
#include "base/strings.h"
#include "jinja/builtins/tables.h"

/// The filters that are about any value.
namespace inlay::jinja {
namespace {

Slot default_value(const Call& call) {
  const Object value = force(call.slot(0));
  const bool is_empty_text = value.is_undefined() && as_undefined(value).reason == Undefined::Reason::kNoElse;
  const bool missing = value.is_undefined() && !(is_empty_text && call.dialect() == Dialect::kAnsible);
  // A value that is there keeps its own runs, so it is looked at only if its truth matters.
  if (!missing && !value.is_unresolved() && !call.flag(2)) return value;
  look_if_defined(value);
  if (!missing && truth(call[0])) return value;
  return call.passed(1) ? call.slot(1) : Object::view("");
}

Slot mandatory(const Call& call) {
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

Slot ternary(const Call& call) {
  const Object condition = call[0];
  if (condition.is_none() && call.given(3)) return call.slot(3);
  return call.slot(truth(condition) ? 1 : 2);
}

Slot to_bool(const Call& call) {
  const Object value = call[0];
  if (!value.is_text()) return Object::boolean(equal(value, Object::integer(1)));
  const std::string word = ascii_lower(value.as_text());
  return Object::boolean(word == "yes" || word == "on" || word == "true" || word == "1");
}

Slot attr(const Call& call) {
  const std::optional<Slot> found = find_attribute(call[0], call.text(1));
  return found ? *found : undefined(Undefined::Reason::kNoMember, call[1], call[0]);
}

Slot extract(const Call& call) {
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
    {"length|count(value)", [](const Call& call) -> Slot { return Object::count(length(call[0])); }},
    {"mandatory(value, msg?)", mandatory},
    {"ternary(value, true_val, false_val, none_val?)", ternary, Builtin::Trait::kOnDemand},
    {"type_debug(value)",
     [](const Call& call) -> Slot { return Object::view(type_name(look_if_defined(call.slot(0)))); }},
};

}  // namespace

Builtins core_filters() { return kCoreFilters; }

}  // namespace inlay::jinja
