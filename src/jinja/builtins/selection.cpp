#include <algorithm>
#include <bit>

#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/text.h"

/// The filters that pick, order or change items by an attribute, a test or another filter.
namespace inlay::jinja {
namespace {

Object folded(const Object& key) {
  if (!key.is_text()) return key;
  std::string lowered = lower(key.as_text());
  return lowered == key.as_text() ? key : Object::text(std::move(lowered));
}

/// `keys_of` gives what to compare items by: themselves or an attribute, in lower case unless case matters.
std::vector<Object> keys_of(const Items& items, const Object& attribute, bool case_sensitive) {
  Items parts = items;
  if (!attribute.is_none()) {
    for (Slot& part : parts) part = follow_attribute(part, attribute);
  }
  std::vector<Object> keys = look_at_all(parts);
  if (!case_sensitive) std::ranges::transform(keys, keys.begin(), folded);
  return keys;
}

Slot sort(const BuiltinCall& call) {
  const Items items = call.items(0);
  const Object attribute = call[3];
  if (!attribute.is_text() || attribute.as_text().find(',') == std::string_view::npos) {
    return Object::list(sorted_by(items, keys_of(items, attribute, call.flag(2)), call.flag(1)));
  }
  std::vector<Items> columns;
  for (const std::string_view name : split(attribute.as_text(), ",")) {
    const std::vector<Object> keys = keys_of(items, Object::text(name), call.flag(2));
    columns.emplace_back(keys.begin(), keys.end());
  }
  return Object::list(sorted_by(items, look_at_all(zipped(columns, std::nullopt).items()), call.flag(1)));
}

Slot dictsort(const BuiltinCall& call) {
  const Items pairs = pairs_of(call[0].table());
  const std::string_view by = call.text(2, "key");
  if (by != "key" && by != "value") throw_bad_argument("`by` is 'key' or 'value'");
  return Object::list(
      sorted_by(pairs, keys_of(pairs, Object::integer(by == "key" ? 0 : 1), call.flag(1)), call.flag(3)));
}

Slot unique(const BuiltinCall& call) {
  const Items items = call.items(0);
  const std::vector<Object> keys = keys_of(items, call[2], call.flag(1));
  Table seen;
  Items kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (seen.find(keys[i]) != nullptr) continue;
    seen.add(keys[i], {});
    kept.push_back(items[i]);
  }
  return Object::list(std::move(kept));
}

template <bool (*kBeats)(std::partial_ordering)>
Slot extreme(const BuiltinCall& call) {
  const Items items = call.items(0);
  if (items.empty()) return no_item();
  const std::vector<Object> keys = keys_of(items, call[2], call.flag(1));
  size_t best = 0;
  for (size_t i = 1; i < keys.size(); ++i) {
    if (kBeats(order(keys[i], keys[best]))) best = i;
  }
  return items[best];
}

Slot attribute_or(const Slot& item, const Object& attribute, const Object& fallback) {
  Slot value = follow_attribute(item, attribute);
  return !fallback.is_none() && look_if_defined(value).is_undefined() ? fallback : value;
}

Slot groupby(const BuiltinCall& call) {
  const Items items = call.items(0);
  const auto names = vector_of<Slot>(items, [&](const Slot& item) { return attribute_or(item, call[1], call[2]); });
  const std::vector<Object> keys = keys_of(names, {}, call.flag(3));
  Table groups;
  for (size_t i = 0; i < items.size(); ++i) {
    if (groups.find(keys[i]) == nullptr) groups.add(keys[i], Object::tuple({names[i], Object::list({})}));
    look(look(*groups.find(keys[i])).items()[1]).as_list().items.push_back(items[i]);
  }
  return Object::list(vector_of<Slot>(sorted_pairs(groups), [&](const Pair* group) { return group->value; }));
}

/// Applies the filter or test that `named` starts with, given the rest of it as arguments, to each item.
Items apply_to_each(const BuiltinCall& call, Role role, std::span<const Slot> named, Items items) {
  if (items.empty()) return items;
  const Builtin& builtin = require_builtin(role, call.dialect(), look(named.front()).as_text());
  CallArguments arguments{{named.begin(), named.end()}, call.options()};
  for (Slot& item : items) {
    arguments.positional[0] = item;
    item = apply(call, builtin, arguments);
  }
  return items;
}

/// Like Jinja's, these filters take anything false for an empty list.
Items items_or_none(const BuiltinCall& call) { return truth(call[0]) ? call.items(0) : Items(); }

Slot map(const BuiltinCall& call) {
  Items items = items_or_none(call);
  if (!call.rest().empty()) return Object::list(apply_to_each(call, Role::kFilter, call.rest(), std::move(items)));
  const Table options = call.options();
  check_options(options, {"attribute", "default"});
  const Object attribute = option(options, "attribute");
  if (attribute.is_none()) throw_bad_argument("map needs a filter's name, or attribute=");
  const Object fallback = option(options, "default");
  for (Slot& item : items) item = follow_attribute(item, attribute);
  if (fallback.is_none()) return Object::list(std::move(items));
  for (Slot& item : items) item = force(item);
  for (Slot& item : items) {
    if (look_if_defined(item).is_undefined()) item = fallback;
  }
  return Object::list(std::move(items));
}

template <bool kWanted>
Slot select(const BuiltinCall& call) {
  const Items items = items_or_none(call);
  if (call.rest().empty() && !call.options().empty())
    throw_unserved_option("named arguments go to a test, and none is given");
  Items subjects = items;
  if (call.passed(1)) {
    for (Slot& subject : subjects) subject = follow_attribute(subject, call[1]);
  }
  if (!call.rest().empty()) subjects = apply_to_each(call, Role::kTest, call.rest(), std::move(subjects));
  const std::vector<Object> verdicts = look_at_all(subjects);
  Items kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (truth(verdicts[i]) == kWanted) kept.push_back(items[i]);
  }
  return Object::list(std::move(kept));
}

constexpr Builtin kSelectionFilters[] = {
    {"dictsort(dict, case_sensitive?, by?, reverse?)",
     "Gives the pairs of a dict, sorted by key, or by value with `by='value'`.", dictsort},
    {"groupby(list, attribute, default?, case_sensitive?)",
     "Groups the items by an attribute. It gives sorted pairs, each with a value and the items that have it.", groupby},
    {"map(list, *, **)",
     "Sends each item through the filter that the first argument names, or gives the `attribute` of each item. "
     "`default` stands in for a missing attribute.",
     map},
    {"max(list, case_sensitive?, attribute?)", "Gives the largest item, or the one whose `attribute` is largest.",
     extreme<std::is_gt>},
    {"min(list, case_sensitive?, attribute?)", "Gives the smallest item, or the one whose `attribute` is smallest.",
     extreme<std::is_lt>},
    {"reject(list, *, **)",
     "Drops the items that pass the test that the first argument names. With no test, it drops those that are true.",
     select<false>},
    {"rejectattr(list, attribute, *, **)",
     "Drops the items whose attribute passes a test, as in `rejectattr('port', 'eq', 80)`.", select<false>},
    {"select(list, *, **)",
     "Keeps the items that pass the test that the first argument names. With no test, it keeps those that are true.",
     select<true>},
    {"selectattr(list, attribute, *, **)",
     "Keeps the items whose attribute passes a test, as in `selectattr('port', 'eq', 80)`.", select<true>},
    {"sort(list, reverse?, case_sensitive?, attribute?)",
     "Sorts the items by themselves, or by `attribute`. Letter case counts only with `case_sensitive`.", sort},
    {"unique(list, case_sensitive?, attribute?)",
     "Drops each item that equals an earlier one, or has the same `attribute`. Letter case counts only with "
     "`case_sensitive`.",
     unique},
};

/// The first bytes of a text as a number of the same order. Most comparisons then never leave the list being sorted.
uint64_t sort_prefix(std::string_view text) {
  uint64_t prefix = 0;
  for (size_t i = 0; i < sizeof prefix; ++i)
    prefix = prefix << 8 | (i < text.size() ? static_cast<uint8_t>(text[i]) : 0U);
  return prefix;
}

std::vector<size_t> sorted_positions(const std::vector<Object>& keys, bool reverse) {
  struct Ranked {
    uint64_t prefix;
    size_t position;
  };

  spend(keys.size() * std::bit_width(keys.size()));
  const bool all_texts = std::ranges::all_of(keys, &Object::is_text);
  std::vector<Ranked> ranked;
  ranked.reserve(keys.size());
  for (const Object& key : keys) ranked.push_back({all_texts ? sort_prefix(key.as_text()) : 0, ranked.size()});
  std::stable_sort(ranked.begin(), ranked.end(), [&](Ranked a, Ranked b) {
    if (reverse) std::swap(a, b);
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    const Object& first = keys[a.position];
    const Object& second = keys[b.position];
    if (all_texts) return first.as_text() < second.as_text();
    // Equal keys need no order: a list of Nones sorts.
    return !equal(first, second) && order(first, second) < 0;
  });
  std::vector<size_t> positions(keys.size());
  std::ranges::transform(ranked, positions.begin(), &Ranked::position);
  return positions;
}

}  // namespace

Builtins selection_filters() { return kSelectionFilters; }

Slot follow_attribute(const Slot& item, const Object& attribute) {
  const auto step = [](const Slot& from, const Object& key) -> Slot {
    Object owner = force(from);
    if (owner.is_undefined() || owner.is_unresolved()) return owner;
    return get_item(look(owner), key);
  };
  if (!attribute.is_text()) return step(item, attribute);
  const auto key_of = [&](std::string_view part) {
    if (is_digits(part)) return *parse_int(part, 10);
    return part.size() == attribute.as_text().size() ? attribute : Object::text(part);
  };
  Slot value = item;
  std::string_view rest = attribute.as_text();
  for (size_t dot = rest.find('.'); dot != std::string_view::npos; dot = rest.find('.')) {
    value = step(value, key_of(rest.substr(0, dot)));
    rest.remove_prefix(dot + 1);
  }
  return step(value, key_of(rest));
}

Items sorted_by(const Items& items, const std::vector<Object>& keys, bool reverse) {
  return vector_of<Slot>(sorted_positions(keys, reverse), [&](const size_t position) { return items[position]; });
}

std::vector<const Pair*> sorted_pairs(const Table& table) {
  const auto keys = vector_of<Object>(table, [&](const Pair& pair) { return pair.key; });
  return vector_of<const Pair*>(sorted_positions(keys, false),
                                [&](const size_t position) { return table.begin() + position; });
}

}  // namespace inlay::jinja
