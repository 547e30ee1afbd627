#include "base/strings.h"
#include "gotpl/functions/reading.h"
#include "sources/consul/consul.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::gotpl::functions {
namespace {

constexpr QueryForm kKeyQuery = {R"(^/?([^@?]+)(?:\?([\w=&-]+))?(?:@([\w.-]+))?$)", "path options datacenter",
                                 "PATH[?OPTIONS][@DATACENTER]"};

constexpr StructField kPairFields[] = {
    {"Path", &kStringType, "Key"}, {"Key", &kStringType},       {"Value", &kStringType}, {"CreateIndex", &kUint64Type},
    {"ModifyIndex", &kUint64Type}, {"LockIndex", &kUint64Type}, {"Flags", &kUint64Type}, {"Session", &kStringType}};
constexpr GoType kPairType{{}, GoType::Kind::kStruct, "*dependency.KeyPair", nullptr, kPairFields};
constexpr GoType kPairsType{{}, GoType::Kind::kSlice, "[]*dependency.KeyPair", &kPairType};
constexpr GoType kPairMapType{{}, GoType::Kind::kMap, "map[string]*dependency.KeyPair", &kPairType};
constexpr GoType kPairMapsType{{}, GoType::Kind::kMap, "map[string]map[string]*dependency.KeyPair", &kPairMapType};

sources::KeyMarker key_marker(const Call& call, const Reference& reference) {
  const call::Library* library = state_of(call).inputs.sources;
  return {call, reference, library != nullptr ? library->list_settings() : call::ListSettings()};
}

/// A key means the same in both spellings, so HCL and Go templates share its answer.
Reference key_reference(const Call& call) {
  Reference key = parse_query("consul_key", call.text(0), kKeyQuery);
  key.spelling = PathSpelling::kInlay;
  return key;
}

Value key(const Call& call) {
  if (call.text(0).empty()) return call[0];
  const Reference reference = key_reference(call);
  const Value value = read_needed(call, reference, "write it with 'consul kv put', or read it with keyOrDefault");
  return value.marked(key_marker(call, reference)(reference.path));
}

Value key_or_default(const Call& call) {
  if (call.text(0).empty()) return call[1];
  const Reference reference = key_reference(call);
  const Value value = read_if_present(call, reference).value_or(Value::text(""));
  return (value.is_known() && !is_true(value) ? call[1] : value).marked(key_marker(call, reference)(reference.path));
}

Value key_exists(const Call& call) {
  const std::optional<Value> value = call.text(0).empty() ? std::nullopt : read_if_present(call, key_reference(call));
  return value && !value->is_known() ? decided_by({}, *value) : Value::boolean(value.has_value());
}

enum class Depth { kChildren, kAll };

Value pairs_of(const Call& call, const Reference& tree, const Value& listing, Depth depth) {
  const sources::KeyMarker mark_of_key = key_marker(call, tree);
  std::vector<Value> pairs;
  for (const Value& entry : listing.items()) {
    const std::string& path = entry["Key"].as_text();
    const std::string_view name =
        trim_start(std::string_view(path).substr(path.starts_with(tree.path) ? tree.path.size() : 0), "/");
    if (name.empty() || (depth == Depth::kAll ? name.ends_with('/') : name.find('/') != std::string_view::npos))
      continue;
    const Value value = sources::decoded(entry["Value"]).marked(mark_of_key(path));
    pairs.push_back(decoded_as(entry, &kPairType, {{"Key", Value::text(name)}, {"Value", value}}));
  }
  return typed(kPairsType, Value::seq(std::move(pairs)));
}

template <Depth kDepth, bool kIsSafe>
Value list_keys(const Call& call) {
  Value none = typed(kPairsType, Value::seq({}));
  if (call.text(0).empty()) return none;
  Reference tree = parse_query("consul_tree", call.text(0), kKeyQuery);
  tree.path = trim_start(tree.path, "/");
  const Value pairs = !read_if_present(call, tree) ? none : read_as(call, tree, [&](const Value& listing) {
    return pairs_of(call, tree, listing, kDepth);
  });
  return kIsSafe ? unless_none(pairs, tree) : pairs;
}

Value by_key(const Call& call) {
  std::map<std::string, std::vector<Entry>> groups;
  for (const Value& pair : elements_of(call[0])) {
    const Value& key = *find_field(pair, "Key");
    const size_t slash = key.as_text().find('/');
    if (slash == std::string::npos) continue;
    std::vector<Value> fields(elements_of(pair).begin(), elements_of(pair).end());
    fields[1] = Value::text(key.as_text().substr(slash + 1)).marked(key.deep_mark());
    const std::string rest = fields[1].as_text();
    groups[key.as_text().substr(0, slash)].push_back({rest, typed(kPairType, Value::seq(std::move(fields)))});
  }
  std::vector<Entry> entries;
  entries.reserve(groups.size());
  for (auto& [top, pairs] : groups) entries.push_back({top, typed(kPairMapType, Value::map(std::move(pairs)))});
  return typed(kPairMapsType, Value::map(std::move(entries)));
}

constexpr Function kConsulKeyRows[] = {
    {.signature = "key(query: string) -> string",
     .doc = "The value of a key, which must exist. It is secret as for `consul_key`.",
     .example = {R"(key "app/port@dc2")"},
     .run = key,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "keyOrDefault(query: string, fallback: string) -> string",
     .doc = "The value of a key, or `fallback` if that is absent or empty.",
     .example = {R"(keyOrDefault "app/port" "8080")"},
     .run = key_or_default,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "keyExists(query: string) -> bool",
     .doc = "Whether the key exists.",
     .example = {R"(keyExists "app/debug")"},
     .run = key_exists,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "ls(query: string) -> []Pair",
     .doc = "The keys directly under a prefix. Each pair has `Key`, `Value`, `Path`, `Flags` and its indexes.",
     .example = {R"(range ls "app/" }}{{ .Key }}={{ .Value }} {{ end)"},
     .run = list_keys<Depth::kChildren, false>,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "safeLs(query: string) -> []Pair",
     .doc = "As `ls`, but it is an error if there is none.",
     .example = {R"(safeLs "app/" | len)"},
     .run = list_keys<Depth::kChildren, true>,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "tree(query: string) -> []Pair",
     .doc = "The keys under a prefix, at any depth.",
     .example = {R"(tree "app/" | explode | toJSON)"},
     .run = list_keys<Depth::kAll, false>,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "safeTree(query: string) -> []Pair",
     .doc = "As `tree`, but it is an error if there is none.",
     .example = {R"(safeTree "app/" | len)"},
     .run = list_keys<Depth::kAll, true>,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "byKey(pairs: []*dependency.KeyPair) -> map",
     .doc = "Groups pairs by the first part of their keys.",
     .example = {R"(range $user, $pairs := tree "users/" | byKey }}{{ $user }} {{ end)"},
     .run = by_key,
     .marking = Marking::kElements},
};

}  // namespace

Rows consul_key_rows() { return kConsulKeyRows; }

}  // namespace inlay::gotpl::functions
