#include <algorithm>

#include "jinja/builtins/builtins.h"

namespace inlay::jinja {
namespace {

constexpr Builtin::Trait kMutates = Builtin::Trait::kMutates;

// The call holds its subject, so these references outlive the Object that they come from.
Items& items_of(const BuiltinCall& call) { return call[0].as_list().items; }
Table& table_of(const BuiltinCall& call) { return call[0].as_dict().table; }

Items::iterator position_of(const BuiltinCall& call) {
  const Object wanted = call[1];
  Items& items = items_of(call);
  const auto found = std::ranges::find_if(items, [&](const Slot& item) { return equal(look(item), wanted); });
  if (found == items.end()) throw_bad_argument(fmt::format("{} is not in the list", excerpt(wanted)));
  return found;
}

Slot count(const BuiltinCall& call) {
  const Object wanted = call[1];
  return Object::integer(
      std::ranges::count_if(look_at_all(items_of(call)), [&](const Object& item) { return equal(item, wanted); }));
}

constexpr Builtin kTupleMethods[] = {
    {"count(list, value)", count},
    {"index(list, value)",
     [](const BuiltinCall& call) -> Slot { return Object::integer(position_of(call) - items_of(call).begin()); }},
};

Slot insert_at(const BuiltinCall& call, int64_t index, std::span<const Slot> added) {
  Items& items = items_of(call);
  const auto size = static_cast<int64_t>(items.size());
  const int64_t position = std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  spend_on_bytes(static_cast<size_t>(size - position) * sizeof(Slot));
  items.insert(items.begin() + position, added.begin(), added.end());
  call[0].as_list().grown();
  return {};
}

Slot erase(Items& items, Items::iterator position) {
  spend_on_bytes(static_cast<size_t>(items.end() - position) * sizeof(Slot));
  Slot item = *position;
  items.erase(position);
  return item;
}

Slot pop_item(const BuiltinCall& call) {
  Items& items = items_of(call);
  const auto size = static_cast<int64_t>(items.size());
  const int64_t index = call.integer(1, -1);
  if (index < -size || index >= size) throw_bad_argument("the list has no such item to pop");
  return erase(items, items.begin() + (index < 0 ? index + size : index));
}

Slot remove(const BuiltinCall& call) {
  erase(items_of(call), position_of(call));
  return {};
}

Slot sort_in_place(const BuiltinCall& call) {
  Items& items = items_of(call);
  items = sorted_by(items, look_at_all(items), call.flag(1));
  return {};
}

Slot reverse_in_place(const BuiltinCall& call) {
  spend(items_of(call).size());
  std::reverse(items_of(call).begin(), items_of(call).end());
  return {};
}

Slot clear(const BuiltinCall& call) {
  static_cast<Container*>(call[0].cell())->clear();
  return {};
}

constexpr Builtin kListMethods[] = {
    {"append(list, value)", [](const BuiltinCall& call) { return insert_at(call, INT64_MAX, {&call.slot(1), 1}); },
     kMutates},
    {"clear(list)", clear, kMutates},
    {"copy(list)", [](const BuiltinCall& call) -> Slot { return Object::list(call.items(0)); }},
    {"extend(list, values)", [](const BuiltinCall& call) { return insert_at(call, INT64_MAX, call.items(1)); },
     kMutates},
    {"insert(list, index, value)",
     [](const BuiltinCall& call) { return insert_at(call, call.integer(1), {&call.slot(2), 1}); }, kMutates},
    {"pop(list, index?)", pop_item, kMutates},
    {"remove(list, value)", remove, kMutates},
    {"reverse(list)", reverse_in_place, kMutates},
    {"sort(list, reverse?)", sort_in_place, kMutates},
};

Slot get(const BuiltinCall& call) { return find_key(call[0], as_key(call.slot(1))).value_or(call.slot(2)); }

Slot set_item(const BuiltinCall& call) {
  table_of(call).set(as_key(call.slot(1)), call.slot(2));
  call[0].as_dict().grown();
  return {};
}

Slot set_default(const BuiltinCall& call) {
  if (table_of(call).find(as_key(call.slot(1))) == nullptr) set_item(call);
  return get(call);
}

Slot update_dict(const BuiltinCall& call) {
  if (call.rest().size() > 1) throw_bad_argument("update takes one dict or one list of pairs, and names");
  if (!call.rest().empty()) update(table_of(call), look(call.rest()[0]));
  for (const Pair& pair : call.options()) table_of(call).set(pair.key, pair.value);
  call[0].as_dict().grown();
  return {};
}

Slot pop_key(const BuiltinCall& call) {
  if (std::optional<Slot> value = table_of(call).take(as_key(call.slot(1)))) return *std::move(value);
  if (!call.passed(2)) throw_bad_argument(fmt::format("the dict has no key {} to pop", excerpt(call[1])));
  return call.slot(2);
}

Slot pop_last_pair(const BuiltinCall& call) {
  Table& table = table_of(call);
  if (table.empty()) throw_bad_argument("the dict is empty");
  const Object key = (table.end() - 1)->key;
  return Object::tuple({key, *table.take(key)});
}

Slot from_keys(const BuiltinCall& call) {
  Table table;
  for (const Slot& key : call.items(1)) table.set(as_key(key), call.slot(2));
  return Object::dict(std::move(table));
}

constexpr Builtin kDictMethods[] = {
    {"__setitem__(dict, key, value)", set_item, kMutates},
    {"clear(dict)", clear, kMutates},
    {"copy(dict)", [](const BuiltinCall& call) -> Slot { return Object::dict(table_of(call)); }},
    {"fromkeys(dict, keys, value?)", from_keys},
    {"get(dict, key, default?)", get},
    {"items(dict)", [](const BuiltinCall& call) -> Slot { return Object::list(pairs_of(table_of(call))); }},
    {"keys(dict)", [](const BuiltinCall& call) -> Slot { return Object::list(call.items(0)); }},
    {"pop(dict, key, default?)", pop_key, kMutates},
    {"popitem(dict)", pop_last_pair, kMutates},
    {"setdefault(dict, key, default?)", set_default, kMutates},
    {"update(<dict>, *, **)", update_dict, kMutates},
    {"values(dict)", [](const BuiltinCall& call) -> Slot { return Object::list(values_of(table_of(call))); }},
};

}  // namespace

Builtins tuple_methods() { return kTupleMethods; }
Builtins list_methods() { return kListMethods; }
Builtins dict_methods() { return kDictMethods; }

}  // namespace inlay::jinja
