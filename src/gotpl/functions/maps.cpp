#include <algorithm>
#include <map>
#include <set>

#include "base/limits.h"
#include "base/strings.h"
#include "gotpl/functions/support.h"
#include "value/budget.h"

namespace inlay::gotpl::functions {
namespace {

Value make_dict(const Call& call) {
  std::vector<Entry> entries;
  Mark of_keys;
  for (size_t i = 0; i < call.size(); i += 2) {
    const Value key = printed(state_of(call).snapshot(call[i]));
    of_keys |= key.deep_mark();
    entries.push_back({key.as_text(), i + 1 < call.size() ? as_element(call[i + 1]) : Value::text("")});
  }
  return dict(std::move(entries)).marked(of_keys);
}

Value set_key(const Call& call) {
  state_of(call).change(call[0], call[1], call.size() > 2 ? std::optional(call[2]) : std::nullopt);
  return call[0];
}

Value keys_of(const Call& call) {
  std::vector<Value> keys;
  for (const Value& map : call.arguments()) {
    for (const Entry* member : members_of(map)) keys.push_back(Value::text(member->key));
  }
  return string_list(std::move(keys));
}

Value values_in(const Value& map) {
  std::vector<Value> values;
  for (const Entry* member : members_of(map)) values.push_back(member->value);
  return Value::seq(std::move(values)).marked(map.mark());
}

Value pluck(const Call& call) {
  std::vector<Value> values;
  for (const Value& map : call.arguments().subspan(1)) {
    if (std::optional<Value> found = find_member(map, call.text(0))) values.push_back(*std::move(found));
  }
  return Value::seq(std::move(values));
}

template <bool kKeepsNamed>
Value select_keys(const Call& call) {
  std::set<std::string_view> named;
  for (const Value& key : call.arguments().subspan(1)) named.insert(key.as_text());
  std::vector<Entry> entries;
  for (const Entry* member : members_of(call[0])) {
    if (named.contains(member->key) == kKeepsNamed) entries.push_back(*member);
  }
  return dict(std::move(entries));
}

bool is_dict(const Value& value) { return type_of(value).name == kDictType.name; }

Value dig(const Call& call) {
  Value value = call[call.size() - 1];
  for (const Value& key : call.arguments().first(call.size() - 2)) {
    value = state_of(call).current(value);
    if (!value.is_known()) break;
    if (!key.is_text()) refuse_type("a string", key);
    if (!is_dict(value)) refuse_type(kDictType.name, value);
    const std::optional<Value> found = find_member(value, key.as_text());
    if (!found) return call[call.size() - 2].marked(value.mark());
    value = *found;
  }
  return value;
}

enum class Winner { kTarget, kSource };

void merge_into(RenderState& state, const Value& target, const Value& source, Winner winner, size_t depth) {
  if (depth > limits::kNesting) refuse_past_limit("a value is nested too deeply", limits::kNesting, "levels");
  // The source may be the target, which changes meanwhile.
  std::vector<Entry> members;
  for (const Entry* member : members_of(source)) members.push_back(*member);
  ValueBudget::spend(1 + members.size());
  for (const auto& [name, given] : members) {
    const Value key = Value::text(name).marked(source.mark());
    const Value own = state.current(find_member(target, name).value_or(Value()));
    const Value other = state.current(given);
    if (!own.is_known() || !other.is_known()) {
      state.doubt({.dicts = true}, own.is_known() ? other : own);
    } else if (is_dict(own) && is_dict(other)) {
      merge_into(state, own, other, winner, depth + 1);
    } else if (winner == Winner::kSource) {
      state.change(target, key, other);
    } else if (!other.is_null()) {
      state.change(target, key, decided_by(is_true(own) ? own : other, own));
    }
  }
}

template <Winner kWinner>
Value merge(const Call& call) {
  for (const Value& source : call.arguments().subspan(1)) merge_into(state_of(call), call[0], source, kWinner, 0);
  return call[0];
}

/// Keys with slashes, as nested maps.
class KeyTree {
 public:
  void add(std::string_view path, const Value& value) {
    const std::vector<std::string_view> names = split(path, "/");
    if (names.size() > limits::kNesting) refuse_past_limit("a value is nested too deeply", limits::kNesting, "levels");
    KeyTree* tree = this;
    for (const std::string_view& name : names) {
      if (&name == &names.back() && name.empty()) return;
      tree = &tree->inner_[std::string(name)];
      if (&name == &names.back() || !tree->leaf_) continue;
      throw Error({.summary = "a key has both a value and keys below it",
                   .detail = fmt::format("{} lies below {}", path, name),
                   .hint = "remove one of them, or go through the keys with range"});
    }
    *tree = {};
    tree->leaf_ = value;
  }

  Value value() const {
    if (leaf_) return *leaf_;
    std::vector<Entry> entries;
    entries.reserve(inner_.size());
    for (const auto& [name, tree] : inner_) entries.push_back({name, tree.value()});
    return dict(std::move(entries));
  }

 private:
  std::optional<Value> leaf_;
  std::map<std::string, KeyTree> inner_;
};

Value explode(const Call& call) {
  KeyTree tree;
  for (const Value& pair : elements_of(call[0]))
    tree.add(find_field(pair, "Key")->as_text(), *find_field(pair, "Value"));
  return tree.value();
}

Value explode_map(const Call& call) {
  KeyTree tree;
  for (const Entry* member : members_of(call[0])) tree.add(member->key, member->value);
  return tree.value();
}

enum class Existing { kReplaced, kKept };

void set_in(const Call& call, const Value& map, size_t key_index, Existing existing) {
  const Value& key = call[key_index];
  const std::optional<Value> kept = existing == Existing::kKept ? find_member(map, key.as_text()) : std::nullopt;
  state_of(call).change(map, key, kept.value_or(call[key_index + 1]));
}

template <Existing kExisting>
Value scratch_set(const Call& call) {
  set_in(call, call[0], 1, kExisting);
  return Value::text("");
}

template <Existing kExisting>
Value scratch_map_set(const Call& call) {
  state_of(call).change(call[0], call[1], find_member(call[0], call.text(1)).value_or(dict({})));
  const Value map = *find_member(call[0], call.text(1));
  if (!is_dict(map)) refuse_type(kDictType.name, map);
  set_in(call, map, 2, kExisting);
  return Value::text("");
}

Value scratch_get(const Call& call) {
  std::optional<Value> found = find_member(call[0], call.text(1));
  return found ? *std::move(found) : absent_member(call[0], call.text(1));
}

Value scratch_map_values(const Call& call) {
  const Value map = state_of(call).current(scratch_get(call));
  if (!map.is_known()) return decided_by({}, map);
  return is_dict(map) ? values_in(map) : typed(kListType, {}).marked(outer_mark(map));
}

constexpr Function kMapRows[] = {
    {.signature = "explode(pairs: []*dependency.KeyPair) -> dict",
     .doc = "The pairs of `tree` as nested maps.",
     .example = {R"(tree "app" | explode | toJSON)"},
     .run = explode,
     .marking = Marking::kElements},
    {.signature = "explodeMap(map: dict) -> dict",
     .doc = "Nests a map at each `/` of its keys.",
     .example = {R"(sprig_dict "a/b" 1 | explodeMap)", "map[a:map[b:1]]"},
     .run = explode_map,
     .marking = Marking::kElements},
    {.signature = "mergeMap(target: dict, source: dict) -> dict",
     .doc = "Fills what `target` lacks, or has empty, from `source`, at every depth. It changes `target`.",
     .example = {R"(mergeMap (sprig_dict "a" 1) (sprig_dict "a" 2 "b" 2))", "map[a:1 b:2]"},
     .run = merge<Winner::kTarget>,
     .marking = Marking::kExact},
    {.signature = "mergeMapWithOverride(target: dict, source: dict) -> dict",
     .doc = "As `mergeMap`, but `source` wins.",
     .example = {R"(mergeMapWithOverride (sprig_dict "a" 1) (sprig_dict "a" 2))", "map[a:2]"},
     .run = merge<Winner::kSource>,
     .marking = Marking::kExact},
    {.signature = "scratch() -> scratch",
     .doc = "A store that lasts for one render, with the methods below.",
     .example = {R"(scratch.Key "a")", "false"},
     .run = [](const Call& call) { return state_of(call).scratch; },
     .marking = Marking::kExact},
    {.signature = "scratch.Set(scratch: any, key: string, value: any) -> nothing",
     .doc = "Stores a value.",
     .example = {R"(scratch.Set "a" 1 }}{{ scratch.Get "a")", "1"},
     .run = scratch_set<Existing::kReplaced>,
     .marking = Marking::kExact},
    {.signature = "scratch.SetX(scratch: any, key: string, value: any) -> nothing",
     .doc = "Stores a value, unless the key has one.",
     .example = {R"(scratch.Set "a" 1 }}{{ scratch.SetX "a" 2 }}{{ scratch.Get "a")", "1"},
     .run = scratch_set<Existing::kKept>,
     .marking = Marking::kExact},
    {.signature = "scratch.Get(scratch: any, key: string) -> any",
     .doc = "The stored value.",
     .example = {R"(or (scratch.Get "a") "unset")", "unset"},
     .run = scratch_get,
     .marking = Marking::kElements},
    {.signature = "scratch.Key(scratch: any, key: string) -> bool",
     .doc = "Whether the key has a value.",
     .example = {R"(scratch.Key "a")", "false"},
     .run = [](const Call& call) { return Value::boolean(find_member(call[0], call.text(1)).has_value()); },
     .marking = Marking::kElements},
    {.signature = "scratch.MapSet(scratch: any, key: string, inner: string, value: any) -> nothing",
     .doc = "Stores a value in the map under `key`.",
     .example = {R"(scratch.MapSet "m" "a" 1 }}{{ scratch.Get "m")", "map[a:1]"},
     .run = scratch_map_set<Existing::kReplaced>,
     .marking = Marking::kExact},
    {.signature = "scratch.MapSetX(scratch: any, key: string, inner: string, value: any) -> nothing",
     .doc = "The same, unless `inner` has a value.",
     .example = {R"(scratch.MapSetX "m" "a" 1 }}{{ scratch.Get "m")", "map[a:1]"},
     .run = scratch_map_set<Existing::kKept>,
     .marking = Marking::kExact},
    {.signature = "scratch.MapValues(scratch: any, key: string) -> []any",
     .doc = "The values of the map under `key`, in the order of their keys.",
     .example = {R"(scratch.MapSet "m" "a" 1 }}{{ scratch.MapValues "m")", "[1]"},
     .run = scratch_map_values,
     .marking = Marking::kElements},
    {.signature = "sprig_dict(pairs...: any) -> dict",
     .doc = "A map of keys and values in turn.",
     .example = {R"(sprig_dict "a" 1)", "map[a:1]"},
     .run = make_dict,
     .marking = Marking::kExact},
    {.signature = "sprig_get(map: dict, key: string) -> any",
     .doc = "The value under a key, or an empty string.",
     .example = {R"(sprig_get (sprig_dict "a" 1) "a")", "1"},
     .run = [](const Call& call) { return find_member(call[0], call.text(1)).value_or(Value::text("")); },
     .marking = Marking::kElements},
    {.signature = "sprig_hasKey(map: dict, key: string) -> bool",
     .doc = "Whether the map has the key.",
     .example = {R"(sprig_hasKey (sprig_dict "a" 1) "b")", "false"},
     .run = [](const Call& call) { return Value::boolean(find_member(call[0], call.text(1)).has_value()); },
     .marking = Marking::kElements},
    {.signature = "sprig_set(map: dict, key: string, value: any) -> dict",
     .doc = "Sets a key in the map itself, and gives the map.",
     .example = {R"(sprig_set (sprig_dict) "a" 1)", "map[a:1]"},
     .run = set_key,
     .marking = Marking::kExact},
    {.signature = "sprig_unset(map: dict, key: string) -> dict",
     .doc = "Removes a key from the map itself, and gives the map.",
     .example = {R"(sprig_unset (sprig_dict "a" 1) "a")", "map[]"},
     .run = set_key,
     .marking = Marking::kExact},
    {.signature = "sprig_keys(maps...: dict) -> []string",
     .doc = "The keys. Go gives them in a random order, and inlay sorts each map's.",
     .example = {R"(sprig_dict "a" 1 | sprig_keys)", "[a]"},
     .run = keys_of,
     .marking = Marking::kElements},
    {.signature = "sprig_values(map: dict) -> []any",
     .doc = "The values, in the order of their keys.",
     .example = {R"(sprig_dict "a" 1 | sprig_values)", "[1]"},
     .run = [](const Call& call) { return values_in(call[0]); },
     .marking = Marking::kElements},
    {.signature = "sprig_pluck(key: string, maps...: dict) -> []any",
     .doc = "The value under that key in each map that has it.",
     .example = {R"(sprig_pluck "a" (sprig_dict "a" 1) (sprig_dict))", "[1]"},
     .run = pluck,
     .marking = Marking::kElements},
    {.signature = "sprig_pick(map: dict, keys...: string) -> dict",
     .doc = "A new map with only those keys.",
     .example = {R"(sprig_pick (sprig_dict "a" 1 "b" 2) "a")", "map[a:1]"},
     .run = select_keys<true>,
     .marking = Marking::kElements},
    {.signature = "sprig_omit(map: dict, keys...: string) -> dict",
     .doc = "A new map without those keys.",
     .example = {R"(sprig_omit (sprig_dict "a" 1 "b" 2) "a")", "map[b:2]"},
     .run = select_keys<false>,
     .marking = Marking::kElements},
    {.signature = "sprig_dig(key: any, second: any, third: any, more...: any) -> any",
     .doc = "Takes keys, a fallback and a map. Gives the value that the keys lead to, or else the fallback.",
     .example = {R"(sprig_dig "a" "b" "none" (sprig_dict))", "none"},
     .run = dig,
     .marking = Marking::kElements},
    {.signature = "sprig_merge(target: dict, sources...: dict) -> dict",
     .doc = "As `mergeMap`, from any number of maps.",
     .example = {R"(sprig_merge (sprig_dict "a" 1) (sprig_dict "a" 2))", "map[a:1]"},
     .run = merge<Winner::kTarget>,
     .marking = Marking::kExact},
    {.signature = "sprig_mergeOverwrite(target: dict, sources...: dict) -> dict",
     .doc = "As `mergeMapWithOverride`, from any number of maps.",
     .example = {R"(sprig_mergeOverwrite (sprig_dict "a" 1) (sprig_dict "a" 2))", "map[a:2]"},
     .run = merge<Winner::kSource>,
     .marking = Marking::kExact},
};

}  // namespace

Rows map_rows() { return kMapRows; }

}  // namespace inlay::gotpl::functions
