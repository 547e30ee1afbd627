#include <algorithm>
#include <set>

#include "base/functional.h"
#include "base/strings.h"
#include "gotpl/functions/support.h"
#include "value/budget.h"

namespace inlay::gotpl::functions {
namespace {

Value list_of(std::span<const Value> elements) { return Value::seq(vector_of<Value>(elements, as_element)); }

/// consul-template's own equality, which knows only whole numbers, floats and strings.
bool is_member(const Value& list, const Value& wanted) {
  const GoType& type = type_of(list);
  if (type.kind == GoType::Kind::kString)
    return &type_of(wanted) == &type && bytes_of(list).find(bytes_of(wanted)) != std::string::npos;
  if (type.kind != GoType::Kind::kSlice) return false;
  ValueBudget::spend(size_of(list));
  const GoType::Kind kind = type_of(wanted).kind;
  return std::ranges::any_of(elements_of(list), [&](const Value& element) {
    if (type_of(element).kind != kind) return false;
    if (kind == GoType::Kind::kInt) return element.content().as_integer() == wanted.content().as_integer();
    return (kind == GoType::Kind::kFloat || kind == GoType::Kind::kString) && deeply_equal(element, wanted);
  });
}

size_t count_members(const Call& call) {
  return static_cast<size_t>(
      std::ranges::count_if(elements_of(call[0]), [&](const Value& wanted) { return is_member(call[1], wanted); }));
}

bool has_equal(std::span<const Value> elements, const Value& wanted) {
  return std::ranges::any_of(elements, [&](const Value& element) { return deeply_equal(element, wanted); });
}

Value has_element(const Call& call) {
  if (!is_nil(call[1]) && type_of(call[1]).kind != GoType::Kind::kSlice) refuse_type("a list", call[1]);
  return Value::boolean(has_equal(elements_of(call[1]), call[0]));
}

Value with_element(const Call& call, size_t position) {
  std::vector<Value> elements(elements_of(call[0]).begin(), elements_of(call[0]).end());
  elements.insert(elements.begin() + static_cast<ptrdiff_t>(position), as_element(call[1]));
  return Value::seq(std::move(elements)).marked(call[0].mark());
}

Value concat(const Call& call) {
  std::vector<Value> elements;
  for (const Value& list : call.arguments())
    elements.insert(elements.end(), elements_of(list).begin(), elements_of(list).end());
  return Value::seq(std::move(elements));
}

/// `keeps` also gets the elements that were kept so far.
Value filtered(const Value& list, FunctionRef<bool(const Value&, std::span<const Value>)> keeps) {
  std::vector<Value> kept;
  for (const Value& element : elements_of(list)) {
    if (keeps(element, kept)) kept.push_back(element);
  }
  return Value::seq(std::move(kept));
}

Value unique(const Call& call) {
  std::set<std::string_view> texts;
  return filtered(call[0], [&](const Value& element, std::span<const Value> kept) {
    return element.is_text() ? texts.insert(element.as_text()).second : !has_equal(kept, element);
  });
}

Value compact(const Call& call) {
  return filtered(call[0], [](const Value& element, std::span<const Value> /*kept*/) { return is_true(element); });
}

Value without(const Call& call) {
  return filtered(call[0], [&](const Value& element, std::span<const Value> /*kept*/) {
    return !has_equal(call.arguments().subspan(1), element);
  });
}

Value reversed(const Call& call) { return Value::seq({elements_of(call[0]).rbegin(), elements_of(call[0]).rend()}); }

Value sorted(const Call& call) {
  std::vector<Value> texts = texts_of(call[0]);
  std::ranges::sort(texts, {}, &Value::as_text);
  return string_list(std::move(texts));
}

Value part_of(const Call& call) {
  const std::span<const Value> all = elements_of(call[0]);
  const int64_t begin = call.size() > 1 ? call.integer(1) : 0;
  const int64_t end = call.size() > 2 ? call.integer(2) : std::ssize(all);
  if (all.empty()) return {};
  if (begin < 0 || begin > end || end > std::ssize(all)) refuse_index(end > std::ssize(all) ? end : begin, all.size());
  const Value part = list_of(all.subspan(static_cast<size_t>(begin), static_cast<size_t>(end - begin)));
  return call[0].is_seq() ? part : typed(type_of(call[0]), part);
}

Value chunks(const Call& call) {
  if (call.integer(0) < 1) refuse_text(std::to_string(call.integer(0)), "a number from 1 up");
  std::vector<Value> parts;
  for (std::span<const Value> rest = elements_of(call[1]); !rest.empty();) {
    const size_t size = std::min(static_cast<size_t>(call.integer(0)), rest.size());
    parts.push_back(list_of(rest.first(size)));
    rest = rest.subspan(size);
  }
  return Value::seq(std::move(parts));
}

/// Sprig gives nil for an element of an empty list, and a nil list for a part of one.
Value unless_empty(const Call& call, FunctionRef<Value(std::span<const Value>)> take) {
  return elements_of(call[0]).empty() ? Value() : take(elements_of(call[0]));
}

template <size_t kFirst>
Value all_but_one(const Call& call) {
  const std::span<const Value> all = elements_of(call[0]);
  return all.empty() ? typed(kListType, {}) : list_of(all.subspan(kFirst, all.size() - 1));
}

constexpr Function kListRows[] = {
    {.signature = "contains(value: any, list: any) -> bool",
     .doc = "Whether a list holds the value, or a string holds it as a part.",
     .example = {R"(split "," "a,b" | contains "a")", "true"},
     .run = [](const Call& call) { return Value::boolean(is_member(call[1], call[0])); }},
    {.signature = "in(list: any, value: any) -> bool",
     .doc = "As `contains`, with the list first.",
     .example = {R"(in (split "," "a,b") "c")", "false"},
     .run = [](const Call& call) { return Value::boolean(is_member(call[0], call[1])); }},
    {.signature = "containsAll(wanted: []any, list: any) -> bool",
     .doc = "Whether the list holds all of `wanted`, which is a list from JSON or Sprig.",
     .example = {R"(containsAll (sprig_list "a" "z") (split "," "a,b"))", "false"},
     .run = [](const Call& call) { return Value::boolean(count_members(call) == size_of(call[0])); }},
    {.signature = "containsAny(wanted: []any, list: any) -> bool",
     .doc = "Whether it holds one of them or more.",
     .example = {R"(containsAny (sprig_list "a" "z") (split "," "a,b"))", "true"},
     .run = [](const Call& call) { return Value::boolean(count_members(call) > 0); }},
    {.signature = "containsNone(wanted: []any, list: any) -> bool",
     .doc = "Whether it holds none of them.",
     .example = {R"(containsNone (sprig_list "z") (split "," "a,b"))", "true"},
     .run = [](const Call& call) { return Value::boolean(count_members(call) == 0); }},
    {.signature = "containsNotAll(wanted: []any, list: any) -> bool",
     .doc = "Whether it lacks one of them or more.",
     .example = {R"(containsNotAll (sprig_list "a" "z") (split "," "a,b"))", "true"},
     .run = [](const Call& call) { return Value::boolean(count_members(call) < size_of(call[0])); }},
    {.signature = "sprig_list(values...: any) -> []any",
     .doc = "A list of the values.",
     .example = {R"(sprig_list 1 "a")", "[1 a]"},
     .run = [](const Call& call) { return list_of(call.arguments()); },
     .marking = Marking::kExact},
    {.signature = "sprig_append(list: list, value: any) -> []any",
     .doc = "A new list that ends in the value.",
     .example = {"sprig_append (sprig_list 1) 2", "[1 2]"},
     .run = [](const Call& call) { return with_element(call, size_of(call[0])); },
     .marking = Marking::kExact},
    {.signature = "sprig_prepend(list: list, value: any) -> []any",
     .doc = "A new list that starts with the value.",
     .example = {"sprig_prepend (sprig_list 1) 2", "[2 1]"},
     .run = [](const Call& call) { return with_element(call, 0); },
     .marking = Marking::kExact},
    {.signature = "sprig_concat(lists...: list) -> []any",
     .doc = "The elements of all the lists.",
     .example = {"sprig_concat (sprig_list 1) (sprig_list 2)", "[1 2]"},
     .run = concat,
     .marking = Marking::kElements},
    {.signature = "sprig_first(list: list) -> any",
     .doc = "The first element, or nil.",
     .example = {"sprig_list 1 2 | sprig_first", "1"},
     .run = [](const Call& call) { return unless_empty(call, [](std::span<const Value> all) { return all.front(); }); },
     .marking = Marking::kElements},
    {.signature = "sprig_last(list: list) -> any",
     .doc = "The last element, or nil.",
     .example = {"sprig_list 1 2 | sprig_last", "2"},
     .run = [](const Call& call) { return unless_empty(call, [](std::span<const Value> all) { return all.back(); }); },
     .marking = Marking::kElements},
    {.signature = "sprig_rest(list: list) -> []any",
     .doc = "All but the first element.",
     .example = {"sprig_list 1 2 | sprig_rest", "[2]"},
     .run = all_but_one<1>,
     .marking = Marking::kElements},
    {.signature = "sprig_initial(list: list) -> []any",
     .doc = "All but the last element.",
     .example = {"sprig_list 1 2 | sprig_initial", "[1]"},
     .run = all_but_one<0>,
     .marking = Marking::kElements},
    {.signature = "sprig_reverse(list: list) -> []any",
     .doc = "The elements from last to first.",
     .example = {"sprig_list 1 2 | sprig_reverse", "[2 1]"},
     .run = reversed,
     .marking = Marking::kElements},
    {.signature = "sprig_slice(list: list, begin?: int, end?: int) -> list",
     .doc = "The elements from `begin` up to `end`.",
     .example = {"sprig_slice (sprig_list 1 2 3) 1", "[2 3]"},
     .run = part_of,
     .marking = Marking::kElements},
    {.signature = "sprig_chunk(size: int, list: list) -> []any",
     .doc = "Lists of `size` elements each.",
     .example = {"sprig_list 1 2 3 | sprig_chunk 2", "[[1 2] [3]]"},
     .run = chunks,
     .marking = Marking::kElements},
    {.signature = "sprig_uniq(list: list) -> []any",
     .doc = "Each element once.",
     .example = {"sprig_list 1 2 1 | sprig_uniq", "[1 2]"},
     .run = unique},
    {.signature = "sprig_compact(list: list) -> []any",
     .doc = "The elements that are not empty.",
     .example = {R"(sprig_list 1 "" 2 | sprig_compact)", "[1 2]"},
     .run = compact},
    {.signature = "sprig_without(list: list, values...: any) -> []any",
     .doc = "The elements that equal none of the values.",
     .example = {"sprig_without (sprig_list 1 2) 1", "[2]"},
     .run = without},
    {.signature = "sprig_has(value: any, list: any) -> bool",
     .doc = "Whether the list holds the value.",
     .example = {"sprig_list 1 2 | sprig_has 2", "true"},
     .run = has_element},
    {.signature = "sprig_sortAlpha(list: any) -> []string",
     .doc = "The elements as strings, in the order of their bytes.",
     .example = {R"(sprig_list "b" "a" | sprig_sortAlpha)", "[a b]"},
     .run = sorted},
};

}  // namespace

Rows list_rows() { return kListRows; }

}  // namespace inlay::gotpl::functions
