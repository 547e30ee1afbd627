#include <algorithm>
#include <cmath>

#include "jinja/builtins/builtins.h"

namespace inlay::jinja {
namespace {

Slot end_item(const BuiltinCall& call, int64_t index) {
  const Object subject = call[0].is_dict() ? Object::list(call.items(0)) : call[0];
  return length(subject) == 0 ? no_item() : get_item(subject, Object::integer(index));
}

/// Gives the items of the subject, or the attribute of each that the argument `index` names.
Items items_by_attribute(const BuiltinCall& call, size_t index) {
  if (!call.given(index)) return call.items(0);
  return vector_of<Slot>(call.items(0), [&](const Slot& item) { return follow_attribute(item, call[index]); });
}

Slot join_items(const BuiltinCall& call) {
  const Items items = items_by_attribute(call, 2);
  return joined(items, call.passed(1) ? call.slot(1) : Object::view(""));
}

Slot reverse(const BuiltinCall& call) {
  const Object subject = call[0].is_text() ? call[0] : Object::list(call.items(0));
  return slice(subject, {}, {}, Object::integer(-1));
}

Slot batch(const BuiltinCall& call) {
  const Items items = call.items(0);
  const int64_t size = call.integer(1);
  if (size < 1) throw_bad_argument("a batch holds at least one item");
  Items batches;
  for (std::span<const Slot> rest = items; !rest.empty();) {
    const std::span<const Slot> taken = rest.first(std::min(rest.size(), static_cast<size_t>(size)));
    rest = rest.subspan(taken.size());
    Items one(taken.begin(), taken.end());
    if (call.given(2)) {
      check_item_count(static_cast<double>(size));
      one.resize(static_cast<size_t>(size), call.slot(2));
    }
    batches.emplace_back(Object::list(std::move(one)));
  }
  return Object::list(std::move(batches));
}

Slot slices(const BuiltinCall& call) {
  const Items items = call.items(0);
  if (call.integer(1) < 1) throw_bad_argument("there is at least one slice");
  check_item_count(call.real(1));
  const auto count = static_cast<size_t>(call.integer(1));
  const size_t longer = items.size() % count;
  Items all;
  auto next = items.begin();
  for (size_t i = 0; i < count; ++i) {
    const auto size = static_cast<ptrdiff_t>(items.size() / count + (i < longer ? 1 : 0));
    Items one(next, next + size);
    next += size;
    if (i >= longer && call.given(2)) one.push_back(call.slot(2));
    all.emplace_back(Object::list(std::move(one)));
  }
  return Object::list(std::move(all));
}

enum class Nulls { kDropped, kKept };

void flatten_into(Items& flat, const Items& items, int64_t levels, Nulls nulls) {
  const Descent descent;
  for (const Object& item : look_at_all(items)) {
    const bool null = item.is_none() || (item.is_text() && (item.as_text() == "None" || item.as_text() == "null"));
    if (item.is_sequence() && levels != 0) {
      flatten_into(flat, item.items(), levels - 1, nulls);
    } else if (!null || nulls == Nulls::kKept) {
      flat.emplace_back(item);
    }
  }
  check_item_count(static_cast<double>(flat.size()));
}

Slot flatten(const BuiltinCall& call) {
  Items flat;
  const int64_t levels = call.given(1) ? std::max<int64_t>(call.integer(1), 0) : -1;
  flatten_into(flat, call.items(0), levels, call.flag(2, true) ? Nulls::kDropped : Nulls::kKept);
  return Object::list(std::move(flat));
}

Slot sum(const BuiltinCall& call) {
  const Items items = items_by_attribute(call, 1);
  Object total = call.passed(2) ? call[2] : Object::integer(0);
  if (total.is_text()) throw_bad_argument("strings are put together with join");
  if (total.is_list()) {
    Items all = total.items();
    for (const Object& item : look_at_all(items)) {
      all.insert(all.end(), item.items().begin(), item.items().end());
      check_item_count(static_cast<double>(all.size()));
    }
    return Object::list(std::move(all));
  }
  // Python keeps the rounding errors of a sum of floats apart, and adds them at the end.
  double lost = 0;
  for (const Object& item : look_at_all(items)) {
    const Object next = look(calculate(Arithmetic::kAdd, total, item));
    if (next.is_float() && std::isfinite(next.as_real())) {
      const auto [small, large] =
          std::minmax({total.as_real(), item.as_real()}, [](double a, double b) { return std::abs(a) < std::abs(b); });
      lost += large - next.as_real() + small;
    }
    total = next;
  }
  return lost != 0 ? Object::real(total.as_real() + lost) : total;
}

Slot zip(const BuiltinCall& call) { return zipped(lists_in(call.rest()), std::nullopt); }

Slot zip_longest(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options, {"fillvalue"});
  return zipped(lists_in(call.rest()), option(options, "fillvalue"));
}

Slot product(const BuiltinCall& call) {
  const std::vector<Items> once = lists_in(call.rest());
  const Table options = call.options();
  check_options(options, {"repeat"});
  const int64_t repeat = options.empty() ? 1 : option(options, "repeat").as_integer();
  check_item_count(static_cast<double>(repeat));
  std::vector<Items> lists;
  for (int64_t i = 0; i < repeat; ++i) {
    for (const Items& list : once) spend(list.size() + 1);
    lists.insert(lists.end(), once.begin(), once.end());
  }
  return product_of(lists);
}

/// Picks `size` of the items in every way.
class Picker {
 public:
  enum class Order { kMatters, kIgnored };

  Picker(Items items, Order order) : items_(std::move(items)), order_(order), used_(items_.size()) {}

  Object pick(int64_t size) {
    if (size < 0) throw_bad_argument("the size is negative");
    if (static_cast<size_t>(size) <= items_.size()) extend(0, static_cast<size_t>(size));
    return Object::list(std::move(all_));
  }

 private:
  void extend(size_t from, size_t missing) {
    const Descent descent;
    spend(items_.size() - from + 1);
    if (missing == 0) {
      check_item_count(static_cast<double>((all_.size() + 1) * picked_.size()));
      all_.emplace_back(Object::tuple(picked_));
      return;
    }
    for (size_t i = from; i < items_.size(); ++i) {
      if (used_[i]) continue;
      used_[i] = true;
      picked_.push_back(items_[i]);
      extend(order_ == Order::kMatters ? 0 : i + 1, missing - 1);
      picked_.pop_back();
      used_[i] = false;
    }
  }

  Items items_;
  Order order_;
  std::vector<bool> used_;
  Items picked_;
  Items all_;
};

Slot permutations(const BuiltinCall& call) {
  return Picker(call.items(0), Picker::Order::kMatters).pick(call.integer(1, static_cast<int64_t>(length(call[0]))));
}

enum class Membership { kInside, kOutside };

Items filtered_by(const Items& items, Membership wanted, const Items& others) {
  Table members;
  for (Object& other : look_at_all(others)) members.set(std::move(other), {});
  Items kept;
  for (const Slot& item : distinct(items)) {
    if ((members.find(look(item)) != nullptr) == (wanted == Membership::kInside)) kept.push_back(item);
  }
  return kept;
}

Items both(Items first, const Items& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <Membership kWanted>
Slot compare_sets(const BuiltinCall& call) {
  return Object::list(filtered_by(call.items(0), kWanted, call.items(1)));
}

Slot symmetric_difference(const BuiltinCall& call) {
  return Object::list(both(filtered_by(call.items(0), Membership::kOutside, call.items(1)),
                           filtered_by(call.items(1), Membership::kOutside, call.items(0))));
}

constexpr Builtin kListFilters[] = {
    {"batch(list, linecount, fill_with?)",
     "Cuts the list into lists of `linecount` items each. `fill_with` fills up the last one.", batch},
    {"combinations(list, r)", "Gives every way to pick `r` items from the list, whatever their order.",
     [](const BuiltinCall& call) -> Slot {
       return Picker(call.items(0), Picker::Order::kIgnored).pick(call.integer(1));
     }},
    {"difference(list, other)", "Gives the items of the list that are not in `other`, each once.",
     compare_sets<Membership::kOutside>},
    {"first(list)", "Gives the first item of a list, or the first character of a string.",
     [](const BuiltinCall& call) { return end_item(call, 0); }},
    {"flatten(list, levels?, skip_nulls?)",
     "Replaces each inner list by its items, at any depth or down to `levels`. It drops none unless "
     "`skip_nulls=false`.",
     flatten},
    {"intersect(list, other)", "Gives the items that are in both lists, each once.", compare_sets<Membership::kInside>},
    {"join(list, d?, attribute?)",
     "Joins the items into a string, with `d` between them. With `attribute`, it joins that part of each item.",
     join_items},
    {"last(list)", "Gives the last item of a list, or the last character of a string.",
     [](const BuiltinCall& call) { return end_item(call, -1); }},
    {"list(value)", "Turns the value into a list. A dict gives its keys, and a string its characters.",
     [](const BuiltinCall& call) -> Slot { return Object::list(call.items(0)); }},
    {"permutations(list, r?)", "Gives every order of the list's items, or of any `r` of them.", permutations},
    {"product(*, **)", "Gives every way to take one item from each list. `repeat` uses the lists that many times.",
     product},
    {"reverse(value)", "Reverses a list or a string.", reverse},
    {"slice(list, slices, fill_with?)",
     "Cuts the list into `slices` lists of about the same length. `fill_with` fills up the shorter ones.", slices},
    {"sum(list, attribute?, start?)",
     "Adds the items to `start`, which is 0 by default. With `attribute`, it adds that part of each item.", sum},
    {"symmetric_difference(list, other)", "Gives the items that are in just one of the two lists, each once.",
     symmetric_difference},
    {"union(list, other)", "Gives the items that are in either list, each once.",
     [](const BuiltinCall& call) -> Slot { return Object::list(distinct(both(call.items(0), call.items(1)))); }},
    {"zip(*)", "Groups the first items of all lists, then the second items, and so on, until the shortest list ends.",
     zip},
    {"zip_longest(*, **)",
     "Works as `zip`, but goes on until the longest list ends. `fillvalue` stands in for the missing items.",
     zip_longest},
};

}  // namespace

Builtins list_filters() { return kListFilters; }

Object no_item() { return undefined({.summary = "the list is empty", .hint = "write `| default(...)` for that case"}); }

Slot joined(std::span<const Slot> items, const Slot& separator) {
  Concatenation text;
  for (const Slot& item : items) {
    if (&item != items.data()) text.append_printed(separator);
    text.append_printed(item);
  }
  return std::move(text).finish();
}

Items distinct(const Items& items) {
  Table seen;
  for (Object& item : look_at_all(items)) seen.set(std::move(item), {});
  return iterate(Object::dict(std::move(seen)));
}

Items flattened(const Items& items, int64_t levels) {
  Items flat;
  flatten_into(flat, items, levels, Nulls::kDropped);
  return flat;
}

std::vector<Items> lists_in(std::span<const Slot> iterables) {
  return vector_of<Items>(look_at_all(iterables), [&](const Object& iterable) { return iterate(iterable); });
}

Object zipped(const std::vector<Items>& lists, const std::optional<Slot>& fill) {
  size_t size = lists.empty() ? 0 : lists.front().size();
  for (const Items& list : lists) size = fill ? std::max(size, list.size()) : std::min(size, list.size());
  Items rows;
  for (size_t i = 0; i < size; ++i) {
    auto row = vector_of<Slot>(lists, [&](const Items& list) { return i < list.size() ? list[i] : *fill; });
    rows.emplace_back(Object::tuple(std::move(row)));
  }
  return Object::list(std::move(rows));
}

Object product_of(const std::vector<Items>& lists) {
  double count = 1;
  for (const Items& list : lists) count = list.empty() ? 0 : count * static_cast<double>(list.size());
  check_item_count(count * static_cast<double>(lists.size()));
  Items rows(static_cast<size_t>(count));
  for (size_t number = 0; number < rows.size(); ++number) {
    Items row(lists.size());
    size_t rest = number;
    for (size_t i = lists.size(); i-- > 0; rest /= lists[i].size()) row[i] = lists[i][rest % lists[i].size()];
    rows[number] = Object::tuple(std::move(row));
  }
  return Object::list(std::move(rows));
}

}  // namespace inlay::jinja
