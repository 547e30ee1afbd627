#include <algorithm>

#include "hcl/functions/functions.h"
#include "typing/number.h"
#include "typing/typing.h"
#include "value/guard.h"

namespace inlay::hcl::functions {
namespace {

/// Nomad has the same limit.
constexpr size_t kLongestRange = 1024;

bool is_list(const Value& value) { return value.is_seq() && value.seq_kind() == SeqKind::kList; }

/// Some elements of `whole`, as the same kind of sequence.
Value part_of(const Value& whole, std::span<const Value> items) {
  return Value::seq({items.begin(), items.end()}, whole.seq_kind(), whole.declared_type());
}

std::optional<Type> common_type(std::span<const Value> values) {
  return typing::unify(vector_of<Type>(values, [&](const Value& value) { return typing::type_of(value); }));
}

[[noreturn]] void refuse_index(const Call& call, size_t argument, size_t length) {
  throw Error({.summary = "the index is out of range",
               .where = call.where(argument),
               .detail = fmt::format("it is {}, and the length is {}", call.integer(argument), length),
               .hint = "the first element has index 0"});
}

Value chunk_list(const Call& call) {
  std::span<const Value> items = call[0].items();
  const size_t given = count_argument(call, 1);
  const size_t size = given == 0 ? items.size() : given;
  std::vector<Value> chunks;
  while (!items.empty()) {
    const size_t count = std::min(size, items.size());
    chunks.push_back(part_of(call[0], items.first(count)));
    items = items.subspan(count);
  }
  return Value::seq(std::move(chunks), SeqKind::kList, typing::type_of(call[0]));
}

/// A bare `null` among the arguments makes Nomad give up on a common type, unless the rest are scalars that have one.
Type coalesced_type(std::span<const Value> values) {
  const auto type = common_type(values);
  const auto is_bare_null = [](const Value& value) { return value.is_null() && value.declared_type().is_any(); };
  if (std::any_of(values.begin(), values.end(), is_bare_null)) return type && type->is_primitive() ? *type : Type();
  if (!type) throw Error({.summary = "the arguments have no type in common", .hint = "give them all one type"});
  return *type;
}

Value coalesce(const Call& call) {
  const Type type = coalesced_type(call.arguments());
  for (const Value& value : call.arguments()) {
    if (!value.is_null()) return typing::convert(value, type);
  }
  throw Error({.summary = "every argument is null", .hint = "end with a fallback that is not null"});
}

Value coalesce_list(const Call& call) {
  for (size_t i = 0; i < call.size(); ++i) {
    const Type::Kind declared = call[i].declared_type().kind();
    const bool null_list = call[i].is_null() && (declared == Type::Kind::kList || declared == Type::Kind::kTuple);
    if (call[i].is_null() && !null_list) refuse_type(call, i, "a list");
    if (!null_list) ordered_items(call, i);
  }
  for (const Value& list : call.arguments()) {
    if (!list.is_null() && !list.items().empty()) return list;
  }
  throw Error({.summary = "every list is empty", .hint = "end with a fallback that has an element"});
}

Value compact(const Call& call) {
  std::vector<Value> kept;
  for (const Value& item : call[0].items()) {
    if (!item.is_null() && !item.as_text().empty()) kept.push_back(item);
  }
  return string_list(std::move(kept));
}

Value concat(const Call& call) {
  const auto lists = call.arguments();
  const auto type = std::all_of(lists.begin(), lists.end(), is_list) ? common_type(lists) : std::nullopt;
  std::vector<Value> items;
  for (size_t i = 0; i < call.size(); ++i) {
    check_collection_size(items.size() + ordered_items(call, i).size());
    const Value list = type ? typing::convert(call[i], *type) : call[i];
    items.insert(items.end(), list.items().begin(), list.items().end());
  }
  return type ? Value::seq(std::move(items), SeqKind::kList, type->element()) : Value::seq(std::move(items));
}

Value contains(const Call& call) {
  const auto items = call[0].items();
  return Value::boolean(
      std::any_of(items.begin(), items.end(), [&](const Value& item) { return typing::equal(item, call[1]); }));
}

Value element(const Call& call) {
  const auto items = ordered_items(call, 0);
  if (items.empty())
    throw Error({.summary = "the list is empty",
                 .where = call.where(0),
                 .hint = "check length(LIST) first, or give a fallback with try()"});
  const auto length = static_cast<int64_t>(items.size());
  return items[static_cast<size_t>((call.integer(1) % length + length) % length)];
}

/// `shapes` gets what decides how many leaves there are: each inner list, and each Unknown, which may be one.
void collect_leaves(const Value& list, std::vector<Value>& leaves, std::vector<Value>& shapes) {
  for (const Value& item : list.items()) {
    (item.is_seq() || item.is_unknown() ? shapes : leaves).push_back(item);
    if (item.is_seq()) collect_leaves(item, leaves, shapes);
  }
}

Value flatten(const Call& call) {
  std::vector<Value> leaves;
  std::vector<Value> shapes;
  collect_leaves(call[0], leaves, shapes);
  return guard(shapes, Reach::kShallow, call.where(), [&] { return Value::seq(std::move(leaves)); });
}

Value index(const Call& call) {
  static constexpr Literal kHint = "index(list, i) is list[i]; unlike Terraform's, it does not search";
  if (call[0].is_map() && call[0].map_kind() == MapKind::kMap) {
    if (!call[1].is_text()) refuse_type(call, 1, "a string");
    if (const Value* found = call[0].find(call.text(1))) return *found;
    throw Error({.summary = "the map has no such key",
                 .where = call.where(1),
                 .detail = fmt::format("the key is \"{}\"", call.text(1)),
                 .hint = "give a default with lookup()"});
  }
  if (!call[0].is_seq()) refuse_type(call, 0, "a list or a map", "write OBJECT[KEY] for an object's attribute");
  const auto items = ordered_items(call, 0);
  if (!call[1].is_number()) refuse_type(call, 1, "a number", kHint);
  const size_t position = count_argument(call, 1);
  if (position >= items.size()) refuse_index(call, 1, items.size());
  return items[position];
}

Value length(const Call& call) {
  const Value& collection = call[0];
  if (collection.is_seq()) return Value::integer(static_cast<int64_t>(collection.items().size()));
  if (collection.is_map() && collection.map_kind() == MapKind::kMap) {
    return Value::integer(static_cast<int64_t>(collection.entries().size()));
  }
  refuse_type(call, 0, "a list, a set or a map", "use strlen(x) for a string, and length(keys(x)) for an object");
}

Value range(const Call& call) {
  const Value start = call.size() > 1 ? call[0] : Value::integer(0);
  const Value& end = call[call.size() > 1 ? 1 : 0];
  const std::weak_ordering start_side = typing::compare_numbers(start, end);
  const Value step = call.size() > 2 ? call[2] : Value::integer(std::is_gt(start_side) ? -1 : 1);
  if (std::is_neq(start_side) && typing::compare_numbers(Value::integer(0), step) != start_side) {
    throw Error({.summary = "the step does not lead from the start to the end",
                 .where = call.where(2),
                 .hint = "count up with a positive step, and down with a negative one"});
  }
  std::vector<Value> numbers;
  for (Value next = start; std::is_neq(start_side) && typing::compare_numbers(next, end) == start_side;
       next = typing::add(next, step)) {
    if (numbers.size() == kLongestRange) {
      throw Error({.summary = "the range has more than 1024 numbers, which is Nomad's limit",
                   .hint = "for more, nest two loops or use setproduct()"});
    }
    numbers.push_back(next);
  }
  return Value::seq(std::move(numbers), SeqKind::kList, Type::number());
}

Value slice(const Call& call) {
  const auto items = ordered_items(call, 0);
  const size_t start = count_argument(call, 1);
  const size_t end = count_argument(call, 2);
  if (end > items.size()) refuse_index(call, 2, items.size());
  if (start > end)
    throw Error({.summary = "the slice starts after its end",
                 .where = call.where(1),
                 .hint = "give the start first, and then the end"});
  return part_of(call[0], items.subspan(start, end - start));
}

Value sort(const Call& call) {
  std::vector<Value> texts(call[0].items().begin(), call[0].items().end());
  for (const Value& text : texts) element_text(call, 0, text);
  std::sort(texts.begin(), texts.end(), [](const Value& a, const Value& b) { return a.as_text() < b.as_text(); });
  return string_list(std::move(texts));
}

constexpr Function kListFunctions[] = {
    {.signature = "chunklist(list: list(any), size: number) -> list(list(any))",
     .doc = "Cuts `list` into lists of `size` elements. The last may be shorter, and a size of 0 gives one list.",
     .example = {"chunklist([1, 2, 3], 2)", "[[1, 2], [3]]"},
     .run = chunk_list,
     .marking = Marking::kElements},
    {.signature = "coalesce(values...: any | null) -> any",
     .doc = "The first argument that is not null, in the type that all share. Unlike Terraform's, it keeps `\"\"`.",
     .example = {R"(coalesce(null, "a", "b"))", R"("a")"},
     .run = coalesce},
    {.signature = "coalescelist(lists...: sequence | null) -> sequence",
     .doc = "The first list that has an element.",
     .example = {R"(coalescelist([], ["dc1"]))", R"(["dc1"])"},
     .run = coalesce_list,
     .marking = Marking::kElements},
    {.signature = "compact(list: list(string)) -> list(string)",
     .doc = "Drops nulls and empty strings.",
     .example = {R"(compact(["a", "", null, "b"]))", R"(["a", "b"])"},
     .run = compact,
     .marking = Marking::kCopied},
    {.signature = "concat(first: sequence, rest...: sequence) -> sequence",
     .doc = "The elements of all the lists, in order.",
     .example = {R"(concat(["a"], ["b", "c"]))", R"(["a", "b", "c"])"},
     .run = concat,
     .marking = Marking::kElements},
    {.signature = "contains(list: sequence, value: any) -> bool",
     .doc = "Whether a list or a set has an element equal to `value`. As with `==`, `1` is not `\"1\"`.",
     .example = {R"(contains(["a", "b"], "b"))", "true"},
     .run = contains},
    {.signature = "element(list: sequence, index: number) -> any",
     .doc = "The element at `index`, wrapping around at both ends.",
     .example = {R"(element(["a", "b", "c"], 4))", R"("b")"},
     .run = element,
     .marking = Marking::kElements},
    {.signature = "flatten(list: sequence) -> sequence",
     .doc = "Replaces each inner list or set, at any depth, with its elements.",
     .example = {"flatten([1, [2, [3]]])", "[1, 2, 3]"},
     .run = flatten,
     .marking = Marking::kElements},
    {.signature = "index(collection: any, key: any) -> any",
     .doc = "`collection[key]`, for a list or a map. Unlike Terraform's, it does not search.",
     .example = {R"(index(["a", "b"], 1))", R"("b")"},
     .run = index,
     .marking = Marking::kElements},
    {.signature = "length(collection: any) -> number",
     .doc = "The number of elements in a list, a set or a map. For a string use `strlen`, and for an object "
            "`length(keys(x))`.",
     .example = {R"(length(["a", "b"]))", "2"},
     .run = length,
     .marking = Marking::kElements},
    {.signature = "range(start: number, end?: number, step?: number) -> list(number)",
     .doc = "The numbers from `start` up or down to `end`, which is left out. A single argument is the end, from 0. "
            "There are at most 1024.",
     .example = {"range(1, 8, 3)", "[1, 4, 7]"},
     .run = range},
    {.signature = "slice(list: sequence, start: number, end: number) -> sequence",
     .doc = "The elements from index `start` to `end`, which is left out.",
     .example = {R"(slice(["a", "b", "c"], 1, 3))", R"(["b", "c"])"},
     .run = slice,
     .marking = Marking::kElements},
    {.signature = "sort(list: list(string)) -> list(string)",
     .doc = "Sorts strings by their bytes. Numbers become strings first.",
     .example = {R"(sort(["b", 9, 10]))", R"(["10", "9", "b"])"},
     .run = sort},
};

}  // namespace

Group list_functions() { return {"Lists", kListFunctions}; }

}  // namespace inlay::hcl::functions
