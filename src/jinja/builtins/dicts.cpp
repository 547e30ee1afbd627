#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "jinja/builtins/builtins.h"

namespace inlay::jinja {
namespace {

enum class ListMerge { kReplace, kKeep, kAppend, kPrepend, kAppendRemovingPresent, kPrependRemovingPresent };

ListMerge list_merge_named(std::string_view name) {
  // The names are in the order of the enum.
  static constexpr std::string_view kNames[] = {"replace", "keep", "append", "prepend", "append_rp", "prepend_rp"};
  const auto* found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) throw_bad_argument("list_merge is one of " + join(kNames, ", "));
  return static_cast<ListMerge>(found - kNames);
}

/// Ansible's rules for `combine`.
struct DictMerge {
  using enum ListMerge;

  bool recursive = false;
  ListMerge lists = kReplace;

  Table tables(const Table& low, const Table& high) const {
    const Descent descent;
    spend(low.size() + high.size());
    Table merged = low;
    for (const Pair& pair : high) {
      const Slot* old = recursive || lists != kReplace ? low.find(pair.key) : nullptr;
      merged.set(pair.key, old != nullptr ? values(*old, pair.value) : pair.value);
    }
    return merged;
  }

  // Each merged value has its own guard, so that replacing one secret does not make the whole dict secret.
  Slot values(const Slot& low, const Slot& high) const {
    const Object winner = force(high);
    if (!winner.is_unresolved() && !winner.is_list() && !winner.is_dict()) return winner;
    return guard({}, OnUndefined::kPassOn, [&]() -> Slot {
      const Object b = look(winner);
      const Object a = look_if_defined(low);
      if (a.is_dict() && b.is_dict() && recursive) return Object::dict(tables(a.table(), b.table()));
      return a.is_list() && b.is_list() ? Object::list(items(a, b)) : b;
    });
  }

  Items items(const Object& low, const Object& high) const {
    if (lists == kReplace || lists == kKeep) return iterate(lists == kKeep ? low : high);
    Items kept = iterate(low);
    if (lists == kAppendRemovingPresent || lists == kPrependRemovingPresent) {
      std::erase_if(kept, [&](const Slot& item) { return contains(high, look(item)); });
    }
    const bool appends = lists == kAppend || lists == kAppendRemovingPresent;
    kept.insert(appends ? kept.end() : kept.begin(), high.items().begin(), high.items().end());
    return kept;
  }
};

Slot combine(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options, {"recursive", "list_merge"});
  DictMerge merge{.recursive = truth(option(options, "recursive"))};
  if (options.find("list_merge") != nullptr) merge.lists = list_merge_named(str(option(options, "list_merge")));

  const std::vector<Object> dicts = look_at_all(flattened({call.rest().begin(), call.rest().end()}, 1));
  if (dicts.size() == 1) return dicts.front();
  Table result;
  for (const Object& dict : std::views::reverse(dicts)) result = merge.tables(dict.table(), result);
  return Object::dict(std::move(result));
}

Slot dict2items(const BuiltinCall& call) {
  const Object dict = call[0];
  Items items;
  for (const Pair& pair : dict.table()) {
    Table item;
    item.set(call.passed(1) ? as_key(call.slot(1)) : Object::view("key"), pair.key);
    item.set(call.passed(2) ? as_key(call.slot(2)) : Object::view("value"), pair.value);
    items.emplace_back(Object::dict(std::move(item)));
  }
  return Object::list(std::move(items));
}

Slot member(const Object& dict, const Object& key) {
  const Slot* value = dict.table().find(key);
  if (value == nullptr) throw_bad_argument(fmt::format("an item has no key {}", excerpt(key)));
  return *value;
}

/// `column_of` gives what each record has under `key`, asked for in one round.
std::vector<Object> column_of(const std::vector<Object>& records, const Object& key) {
  return look_at_all(vector_of<Slot>(records, [&](const Object& record) { return member(record, key); }));
}

Slot items2dict(const BuiltinCall& call) {
  const std::vector<Object> items = look_at_all(call[0].items());
  const std::vector<Object> keys = column_of(items, call.passed(1) ? call[1] : Object::view("key"));
  Table table;
  for (size_t i = 0; i < items.size(); ++i) {
    table.set(as_key(keys[i]), member(items[i], call.passed(2) ? call[2] : Object::view("value")));
  }
  return Object::dict(std::move(table));
}

/// A list's items, or a dict's values.
std::vector<Object> records_of(const Object& collection) {
  return look_at_all(collection.is_dict() ? values_of(collection.table()) : collection.items());
}

Slot rekey_on_member(const BuiltinCall& call) {
  const std::string_view duplicates = call.text(2, "error");
  if (duplicates != "error" && duplicates != "overwrite") throw_bad_argument("duplicates is 'error' or 'overwrite'");
  const std::vector<Object> records = records_of(call[0]);
  const std::vector<Object> keys = column_of(records, call[1]);
  Table table;
  for (size_t i = 0; i < records.size(); ++i) {
    Object key = as_key(keys[i]);
    if (duplicates == "error" && table.find(key) != nullptr)
      throw_bad_argument(fmt::format("two items have the key {}", excerpt(key)));
    table.set(std::move(key), records[i]);
  }
  return Object::dict(std::move(table));
}

Slot subelements(const BuiltinCall& call) {
  const Object path = call[1].is_text() ? text_list(split(call.text(1), ".")) : call[1];
  Items pairs;
  for (const Object& record : records_of(call[0])) {
    Object part = record;
    for (const Object& key : look_at_all(path.items())) {
      if (call.flag(2) && part.table().find(key) == nullptr) {
        part = Object::list({});
        break;
      }
      part = look(member(part, key));
    }
    for (const Slot& item : part.items()) pairs.emplace_back(Object::tuple({record, item}));
    check_item_count(static_cast<double>(pairs.size()));
  }
  return Object::list(std::move(pairs));
}

Slot items(const BuiltinCall& call) {
  const Object dict = look_if_defined(call.slot(0));
  return Object::list(dict.is_undefined() && call.dialect() == Dialect::kSalt && !is_absence(dict)
                          ? Items()
                          : pairs_of(call[0].table()));
}

constexpr Builtin kDictFilters[] = {
    {"combine(*, **)",
     "Merges dicts, and the later one wins. `recursive=true` merges inner dicts too, and `list_merge` is `replace`, "
     "`keep`, `append`, `prepend`, `append_rp` or `prepend_rp`.",
     combine},
    {"dict2items(dict, key_name?, value_name?)",
     "Turns a dict into a list of dicts, each with a `key` and a `value`. The arguments choose other names for those "
     "two.",
     dict2items},
    {"items(dict)", "Gives the pairs of a dict, each with a key and its value.", items},
    {"items2dict(list, key_name?, value_name?)",
     "Turns a list of dicts, each with a `key` and a `value`, into one dict. The arguments choose other names for "
     "those two.",
     items2dict},
    {"rekey_on_member(list, key, duplicates?)",
     "Turns a list of dicts into a dict that holds each under its own value for `key`. A repeated value is an error "
     "unless `duplicates='overwrite'`.",
     rekey_on_member},
    {"subelements(list, subelements, skip_missing?)",
     "Pairs each dict of a list with each item of the list that it holds under the key `subelements`.", subelements},
};

}  // namespace

Builtins dict_filters() { return kDictFilters; }

Table merged_deeply(const Table& low, const Table& high) { return DictMerge{.recursive = true}.tables(low, high); }

}  // namespace inlay::jinja
