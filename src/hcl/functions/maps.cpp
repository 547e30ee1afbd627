#include "hcl/functions/functions.h"
#include "typing/typing.h"
#include "value/guard.h"

namespace inlay::hcl::functions {
namespace {

/// A map gives a list, and an object a tuple.
Value sequence_from(const Value& map, std::vector<Value> items, const Type& element) {
  if (map.map_kind() == MapKind::kObject) return Value::seq(std::move(items));
  return Value::seq(std::move(items), SeqKind::kList, element);
}

Value keys(const Call& call) {
  std::vector<Value> names;
  names.reserve(call[0].entries().size());
  for (const Entry* entry : call[0].sorted_entries()) names.push_back(Value::text(entry->key).marked(call[0].mark()));
  return sequence_from(call[0], std::move(names), Type::string());
}

Value values(const Call& call) {
  auto items = vector_of<Value>(call[0].sorted_entries(), [&](const Entry* entry) { return entry->value; });
  return sequence_from(call[0], std::move(items), call[0].declared_type());
}

Value lookup(const Call& call) {
  Value fallback = call[2];
  try {
    if (call[0].map_kind() == MapKind::kMap) fallback = typing::convert(fallback, call[0].declared_type());
  } catch (Error& error) {
    error.locate(call.where(2));
    error.note("the default must have the type of the map's elements");
    throw;
  }
  const Value* found = call[0].find(call.text(1));
  return found != nullptr ? *found : fallback;
}

/// The type of the arguments, if all are maps of that one type.
std::optional<Type> shared_map_type(std::span<const Value> maps) {
  std::optional<Type> shared;
  for (const Value& map : maps) {
    if (map.is_map() && map.map_kind() == MapKind::kObject) return std::nullopt;
    const Type type = typing::type_of(map);
    if (type.kind() != Type::Kind::kMap || shared.value_or(type) != type) return std::nullopt;
    shared = type;
  }
  return shared;
}

Value merge(const Call& call) {
  std::vector<Entry> entries;
  for (const Value& map : call.arguments()) {
    if (map.is_null()) continue;
    check_collection_size(entries.size() + map.entries().size());
    entries.insert(entries.end(), map.entries().begin(), map.entries().end());
  }
  const auto type = shared_map_type(call.arguments());
  return type ? Value::map(std::move(entries), MapKind::kMap, type->element()) : Value::map(std::move(entries));
}

Value pair_up(const Call& call) {
  const auto names = call[0].items();
  const auto items = ordered_items(call, 1);
  if (names.size() != items.size()) {
    throw Error({.summary = "the lists differ in length",
                 .detail = fmt::format("keys: {}, values: {}", names.size(), items.size()),
                 .hint = "give lists of one length"});
  }
  std::vector<Entry> entries;
  entries.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) entries.push_back({element_text(call, 0, names[i]), items[i]});
  if (call[1].seq_kind() == SeqKind::kTuple) return Value::map(std::move(entries));
  return Value::map(std::move(entries), MapKind::kMap, call[1].declared_type());
}

/// The values are only moved, but the keys are read.
Value zip_map(const Call& call) {
  return guard(call.arguments().first(1), Reach::kCopying, call.where(), [&] { return pair_up(call); });
}

constexpr Function kMapFunctions[] = {
    {.signature = "keys(map: object) -> sequence",
     .doc = "The keys of a map or an object, sorted.",
     .example = {"keys({ b = 1, a = 2 })", R"(["a", "b"])"},
     .run = keys,
     .marking = Marking::kElements},
    {.signature = "lookup(map: object, key: string, default: any) -> any",
     .doc = "The value under `key`, or else `default`. The default cannot be null: for that, write "
            "`try(map[key], null)`.",
     .example = {R"(lookup({ a = 1 }, "b", 0))", "0"},
     .run = lookup,
     .marking = Marking::kElements},
    {.signature = "merge(maps...: object | null) -> object",
     .doc = "All keys of the arguments. The later value wins, and inner maps are not merged.",
     .example = {"merge({ a = 1, b = 2 }, { b = 3 })", "{ a = 1, b = 3 }"},
     .run = merge,
     .marking = Marking::kElements},
    {.signature = "values(map: object) -> sequence",
     .doc = "The values of a map or an object, in the order of `keys`.",
     .example = {"values({ b = 1, a = 2 })", "[2, 1]"},
     .run = values,
     .marking = Marking::kElements},
    {.signature = "zipmap(keys: list(string), values: sequence) -> object",
     .doc = "Pairs each key with the value at the same index.",
     .example = {R"(zipmap(["a", "b"], [1, 2]))", "{ a = 1, b = 2 }"},
     .run = zip_map,
     .marking = Marking::kElements},
};

}  // namespace

Group map_functions() { return {"Maps", kMapFunctions}; }

}  // namespace inlay::hcl::functions
