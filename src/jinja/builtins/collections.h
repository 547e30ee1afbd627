#pragma once
#include "jinja/builtin.h"

/// What lists.cpp, selection.cpp and dicts.cpp do for other builtins.
namespace inlay::jinja {

/// Prints the items with `separator` between them, and keeps the runs of each.
Slot joined(std::span<const Slot> items, const Slot& separator);
/// Jinja's `attribute` argument: dots part the keys, and digits are an index. The result may be Undefined.
Slot follow_attribute(const Slot& item, const Object& attribute);
/// The undefined first item of an empty list.
Object no_item();
/// The first of each set of equal items.
Items distinct(const Items& items);
/// All levels when `levels` is negative.
Items flattened(const Items& items, int64_t levels);
/// The items of each of `iterables`.
std::vector<Items> lists_in(std::span<const Slot> iterables);
/// Tuples of the first items, the second items and so on: as many as the shortest list has, unless there is a `fill`.
Object zipped(const std::vector<Items>& lists, const std::optional<Slot>& fill);
/// A tuple for each way to take one item of each list.
Object product_of(const std::vector<Items>& lists);
/// Items with equal keys keep their order.
Items sorted_by(const Items& items, const std::vector<Object>& keys, bool reverse);
/// Dicts inside both are merged too; anything else of `high` wins.
Table merged_deeply(const Table& low, const Table& high);
/// A dict's pairs by the order of their keys.
std::vector<const Pair*> sorted_pairs(const Table& table);

}  // namespace inlay::jinja
