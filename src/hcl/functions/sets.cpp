#include <algorithm>
#include <unordered_set>

#include "hcl/functions/functions.h"
#include "typing/number.h"
#include "typing/typing.h"

namespace inlay::hcl::functions {
namespace {

void append_identity(const Value& value, std::string& out) {
  const auto append_text = [&](const std::string& text) { out += fmt::format("{}:{}", text.size(), text); };
  if (value.is_text()) {
    append_text(value.as_text());
  } else if (value.is_number()) {
    append_text(typing::is_whole(value) ? typing::integer_text(value, 10) : typing::number_text(value));
  } else if (value.is_bool()) {
    out += value.as_bool() ? 't' : 'f';
  } else if (value.is_seq()) {
    out += '[';
    for (const Value& item : value.items()) append_identity(item, out);
    out += ']';
  } else if (value.is_map()) {
    out += '{';
    for (const Entry* entry : value.sorted_entries()) {
      append_text(entry->key);
      append_identity(entry->value, out);
    }
    out += '}';
  } else {
    out += 'n';
  }
}

/// Two values of one type are equal when this is, which lets a hash table find them.
std::string identity_of(const Value& value) {
  std::string identity;
  append_identity(value, identity);
  return identity;
}

Value distinct(const Call& call) {
  std::unordered_set<std::string> seen;
  std::vector<Value> kept;
  for (const Value& item : call[0].items()) {
    if (seen.insert(identity_of(item)).second) kept.push_back(item);
  }
  return Value::seq(std::move(kept), SeqKind::kList, call[0].declared_type());
}

/// The arguments, as sets of one type.
std::vector<Value> unified_sets(const Call& call) {
  std::vector<Type> types;
  for (const Value& set : call.arguments()) {
    if (!set.items().empty() || !set.declared_type().is_any()) types.push_back(set.declared_type());
  }
  const auto element = types.empty() ? Type() : typing::unify(types);
  if (!element) {
    throw Error({.summary = "the sets' elements have no type in common", .hint = "convert() them to one type"});
  }
  return vector_of<Value>(call.arguments(), [&](const Value& set) {
    return typing::convert(set, Type::collection(Type::Kind::kSet, *element));
  });
}

Value set_union(const Call& call) {
  const std::vector<Value> sets = unified_sets(call);
  std::vector<Value> items;
  for (const Value& set : sets) {
    check_collection_size(items.size() + set.items().size());
    items.insert(items.end(), set.items().begin(), set.items().end());
  }
  return typing::make_set(std::move(items), sets.front().declared_type());
}

Value set_intersection(const Call& call) {
  const std::vector<Value> sets = unified_sets(call);
  std::vector<Value> items(sets.front().items().begin(), sets.front().items().end());
  for (const Value& other : std::span(sets).subspan(1)) {
    std::unordered_set<std::string> present;
    for (const Value& item : other.items()) present.insert(identity_of(item));
    std::erase_if(items, [&](const Value& item) { return !present.contains(identity_of(item)); });
  }
  return typing::make_set(std::move(items), sets.front().declared_type());
}

/// `number` counts through the combinations, with the last factor turning fastest.
Value combination(std::span<const Value> factors, size_t number) {
  std::vector<Value> members(factors.size());
  for (size_t i = factors.size(); i-- > 0;) {
    const auto items = factors[i].items();
    members[i] = items[number % items.size()];
    number /= items.size();
  }
  return Value::seq(std::move(members));
}

size_t count_combinations(std::span<const Value> factors) {
  if (std::any_of(factors.begin(), factors.end(), [](const Value& factor) { return factor.items().empty(); })) return 0;
  size_t count = 1;
  for (const Value& factor : factors) {
    count *= factor.items().size();
    check_collection_size(count * (factors.size() + 1));
  }
  return count;
}

Value set_product(const Call& call) {
  std::vector<Value> factors;
  std::vector<Type> types;
  factors.reserve(call.size());
  types.reserve(call.size());
  bool any_set = false;
  for (const Value& given : call.arguments()) {
    const bool tuple = given.seq_kind() == SeqKind::kTuple;
    factors.push_back(tuple ? typing::make_list({given.items().begin(), given.items().end()}) : given);
    types.push_back(factors.back().declared_type());
    any_set = any_set || given.seq_kind() == SeqKind::kSet;
  }
  std::vector<Value> combinations(count_combinations(factors));
  for (size_t i = 0; i < combinations.size(); ++i) combinations[i] = combination(factors, i);
  const Type element = Type::tuple(std::move(types));
  if (any_set) return typing::make_set(std::move(combinations), element);
  return Value::seq(std::move(combinations), SeqKind::kList, element);
}

constexpr Function kSetFunctions[] = {
    {.signature = "distinct(list: list(any)) -> list(any)",
     .doc = "Drops each element that came before, and keeps the order.",
     .example = {R"(distinct(["b", "a", "b"]))", R"(["b", "a"])"},
     .run = distinct},
    {.signature = "setintersection(first: set(any), rest...: set(any)) -> set(any)",
     .doc = "The elements that every argument has.",
     .example = {R"(setintersection(["a", "b"], ["b", "c"]))", R"(["b"])"},
     .run = set_intersection},
    {.signature = "setproduct(first: sequence, second: sequence, rest...: sequence) -> sequence",
     .doc = "Every way to take one element from each argument. It gives a list, unless an argument is a set.",
     .example = {R"(setproduct(["a", "b"], [1, 2]))", R"([["a", 1], ["a", 2], ["b", 1], ["b", 2]])"},
     .run = set_product},
    {.signature = "setunion(first: set(any), rest...: set(any)) -> set(any)",
     .doc = "The elements that any argument has. With one argument it makes a set of a list.",
     .example = {R"(setunion(["b", "a"], ["b", "c"]))", R"(["a", "b", "c"])"},
     .run = set_union},
};

}  // namespace

Group set_functions() { return {"Sets", kSetFunctions}; }

}  // namespace inlay::hcl::functions
