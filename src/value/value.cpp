#include "value/value.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/limits.h"
#include "value/budget.h"
#include "value/unknown.h"

namespace inlay {

static_assert(sizeof(Value) == 16);

/// The allocator adds about this much to each string and collection.
constexpr size_t kBookkeepingBytes = 32;

template <typename T>
struct Value::Boxed final : Shared {
  explicit Boxed(T boxed) : content(std::move(boxed)) {}

  T content;
};

struct Value::Text final : Shared {
  Text(std::string&& content, std::vector<Run>&& marked) : bytes(std::move(content)), runs(std::move(marked)) {
    for (const Run& run : runs) mark |= run.mark;
  }

  std::string bytes;
  std::vector<Run> runs;
  ValueBudget::Weight weight{kBookkeepingBytes + sizeof(Text) + bytes.size() + runs.size() * sizeof(Run)};
};

/// A collection keeps count of all that is inside it, so that no question walks the tree.
struct Value::Collection : Shared {
  explicit Collection(Type type) : element(std::move(type)) {}

  void count(const Value& part) {
    mark |= part.deep_mark();
    is_wholly_known = is_wholly_known && part.is_wholly_known();
    values += 1;
    if (part.content().is_text()) bytes += part.content().as_text().size();
    if (const Collection* inner = part.collection()) {
      values += inner->values;
      bytes += inner->bytes;
      depth = std::max(depth, inner->depth + 1);
    }
    if (depth > limits::kNesting) refuse_past_limit("a value is nested too deeply", limits::kNesting, "levels");
    if (bytes > limits::kFileBytes) refuse_past_limit("a collection is too large", limits::kFileBytes, "bytes");
    if (values > limits::kCollectionValues) {
      refuse_past_limit("a collection is too large", limits::kCollectionValues, "values");
    }
  }

  Type element;
  size_t values = 0;
  size_t bytes = 0;
  size_t depth = 1;
};

struct Value::Seq final : Collection {
  Seq(SeqKind seq_kind, std::vector<Value> parts, Type type)
      : Collection(std::move(type)), kind(seq_kind), items(std::move(parts)) {
    for (const Value& item : items) count(item);
    weight.add(kBookkeepingBytes + sizeof(Seq) + items.size() * sizeof(Value));
  }

  SeqKind kind;
  std::vector<Value> items;
  ValueBudget::Weight weight;
};

struct Value::Map final : Collection {
  /// Moving `parts` keeps the addresses that `order` holds.
  Map(MapKind map_kind, std::vector<Entry> parts, std::vector<const Entry*> order, Type type)
      : Collection(std::move(type)), kind(map_kind), entries(std::move(parts)), sorted(std::move(order)) {
    size_t key_bytes = 0;
    for (const Entry& entry : entries) {
      key_bytes += entry.key.size();
      bytes += entry.key.size();
      count(entry.value);
    }
    weight.add(kBookkeepingBytes + sizeof(Map) + entries.size() * (sizeof(Entry) + sizeof(void*)) + key_bytes);
  }

  MapKind kind;
  std::vector<Entry> entries;
  std::vector<const Entry*> sorted;
  ValueBudget::Weight weight;
};

struct Value::Foreign final : Shared {
  Foreign(std::shared_ptr<const ForeignType> foreign_type, Value wrapped)
      : type(std::move(foreign_type)), content(std::move(wrapped)) {
    is_wholly_known = content.is_wholly_known();
    mark = content.deep_mark();
  }

  std::shared_ptr<const ForeignType> type;
  Value content;
  ValueBudget::Weight weight{kBookkeepingBytes + sizeof(Foreign)};
};

namespace {

/// Trying this many keys is quicker than a binary search, since most differ in length.
constexpr size_t kMostToScan = 8;

std::vector<const Entry*> sort_by_key(const std::vector<Entry>& entries) {
  auto sorted = vector_of<const Entry*>(entries, [&](const Entry& entry) { return &entry; });
  std::sort(sorted.begin(), sorted.end(), [](const Entry* a, const Entry* b) {
    const int order = a->key.compare(b->key);
    return order != 0 ? order < 0 : a < b;
  });
  return sorted;
}

std::vector<Entry> without_repeats(const std::vector<Entry>& entries, const std::vector<const Entry*>& sorted) {
  std::vector<const Entry*> last_for_first(entries.size());
  const Entry* first = nullptr;
  for (const Entry* entry : sorted) {
    if (first == nullptr || first->key != entry->key) first = entry;
    last_for_first[static_cast<size_t>(first - entries.data())] = entry;
  }
  std::vector<Entry> unique;
  for (const Entry* last : last_for_first) {
    if (last != nullptr) unique.push_back(*last);
  }
  return unique;
}

[[noreturn]] void throw_wrong_kind(Value::Kind expected, Value::Kind found) {
  throw Error({.summary = "a value has the wrong type",
               .detail = fmt::format("expected {}, found {}", describe(expected), describe(found)),
               .hint = "give a value of the expected type"});
}

}  // namespace

void Value::release(const Shared* shared) {
  if (shared->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) delete shared;
}

Value Value::holding(Kind kind, std::unique_ptr<const Shared> shared) {
  Value value(kind, {.shared = shared.release()});
  value.head_.is_shared = true;
  return value;
}

Value Value::null(const Type& type) {
  return type.is_any() ? Value() : holding(Kind::kNull, std::make_unique<Boxed<Type>>(type));
}

Value Value::decimal(std::string digits) {
  return holding(Kind::kDecimal, std::make_unique<Boxed<std::string>>(std::move(digits)));
}

Value Value::text(std::string bytes, std::vector<Run> runs) {
  return holding(Kind::kText, std::make_unique<Text>(std::move(bytes), std::move(runs)));
}

Value Value::seq(std::vector<Value> items, SeqKind kind, Type element) {
  for (const Value& item : items) {
    if (item.is_pending()) return item;
  }
  return holding(Kind::kSeq, std::make_unique<Seq>(kind, std::move(items), std::move(element)));
}

Value Value::map(std::vector<Entry> entries, MapKind kind, Type element) {
  std::vector<const Entry*> sorted = sort_by_key(entries);
  const auto same_key = [](const Entry* a, const Entry* b) { return a->key == b->key; };
  if (std::adjacent_find(sorted.begin(), sorted.end(), same_key) != sorted.end()) {
    return map(without_repeats(entries, sorted), kind, std::move(element));
  }
  for (const Entry& entry : entries) {
    if (entry.value.is_pending()) return entry.value;
  }
  return holding(Kind::kMap, std::make_unique<Map>(kind, std::move(entries), std::move(sorted), std::move(element)));
}

Value Value::unknown(Unknown unknown) {
  auto boxed = std::make_unique<Boxed<Unknown>>(std::move(unknown));
  boxed->is_wholly_known = false;
  boxed->mark = boxed->content.deep_mark();
  return holding(Kind::kUnknown, std::move(boxed));
}

Value Value::foreign(std::shared_ptr<const ForeignType> type, Value content) {
  if (!content.is_known()) return content;
  const Mark mark = content.mark_;
  Value made = holding(Kind::kForeign, std::make_unique<Foreign>(std::move(type), std::move(content)));
  made.mark_ = mark;
  return made;
}

const Value::Payload& Value::expect(Kind expected) const {
  if (kind() != expected) throw_wrong_kind(expected, kind());
  return payload_;
}

template <typename T>
const T& Value::shared_as(Kind expected) const {
  return *static_cast<const T*>(expect(expected).shared);
}

bool Value::as_bool() const { return expect(Kind::kBool).truth; }
int64_t Value::as_integer() const { return expect(Kind::kInteger).integer; }
double Value::as_real() const { return expect(Kind::kReal).real; }
const std::string& Value::as_decimal() const { return shared_as<Boxed<std::string>>(Kind::kDecimal).content; }
const std::string& Value::as_text() const { return shared_as<Text>(Kind::kText).bytes; }
const Unknown& Value::as_unknown() const { return shared_as<Boxed<Unknown>>(Kind::kUnknown).content; }
const ForeignType& Value::foreign_type() const { return *shared_as<Foreign>(Kind::kForeign).type; }
const Value& Value::foreign_content() const { return shared_as<Foreign>(Kind::kForeign).content; }
std::span<const Value> Value::items() const { return shared_as<Seq>(Kind::kSeq).items; }
SeqKind Value::seq_kind() const { return shared_as<Seq>(Kind::kSeq).kind; }
std::span<const Entry> Value::entries() const { return shared_as<Map>(Kind::kMap).entries; }
std::span<const Entry* const> Value::sorted_entries() const { return shared_as<Map>(Kind::kMap).sorted; }
MapKind Value::map_kind() const { return shared_as<Map>(Kind::kMap).kind; }

const Value* Value::find(std::string_view key) const {
  if (!is_map()) return nullptr;
  const auto sorted = sorted_entries();
  const auto found = sorted.size() <= kMostToScan
                         ? std::ranges::find(sorted, key, &Entry::key)
                         : std::ranges::partition_point(sorted, [&](const Entry* e) { return e->key < key; });
  return found != sorted.end() && (*found)->key == key ? &(*found)->value : nullptr;
}

const Value& Value::operator[](std::string_view key) const {
  static const Value nothing;
  const Value* found = find(key);
  return found != nullptr ? *found : nothing;
}

const Value::Collection* Value::collection() const {
  if (is_foreign()) return content().collection();
  return is_seq() || is_map() ? static_cast<const Collection*>(payload_.shared) : nullptr;
}

const Type& Value::declared_type() const {
  static const Type any;
  if (const Collection* inner = collection()) return inner->element;
  return is_null() && head_.is_shared ? shared_as<Boxed<Type>>(Kind::kNull).content : any;
}

std::vector<Run> Value::runs() const {
  const Text& text = shared_as<Text>(Kind::kText);
  if (mark_.empty()) return text.runs;
  return {{0, text.bytes.size(), mark_}};
}

Value Value::with_parts(FunctionRef<Value(const Value&)> change) const {
  return with_keyed_parts([&](std::string_view /*key*/, const Value& part) { return change(part); });
}

Value Value::with_keyed_parts(FunctionRef<Value(std::string_view, const Value&)> change) const {
  const auto change_item = [&](const Value& item) { return change("", item); };
  const auto change_entry = [&](const Entry& entry) { return Entry{entry.key, change(entry.key, entry.value)}; };
  if (is_seq()) return seq(vector_of<Value>(items(), change_item), seq_kind(), declared_type());
  return is_map() ? map(vector_of<Entry>(entries(), change_entry), map_kind(), declared_type()) : *this;
}

Value Value::marked(Mark mark) const {
  if ((mark_ | mark) == mark_) return *this;
  const bool would_cover_secret_runs = is_text() && !mark.secret() && has_secret();
  if (would_cover_secret_runs) return *this;
  const auto is_covered = [&](const Value& part) { return (part.mark_ | mark) == part.mark_; };
  const bool has_parts_to_mark = is_foreign() || (is_seq() && !std::ranges::all_of(items(), is_covered)) ||
                                 (is_map() && !std::ranges::all_of(entries(), is_covered, &Entry::value));
  if (has_parts_to_mark) return marked(mark, [&](const Value& part) { return part.marked(mark); });
  Value result = *this;
  result.mark_ |= mark;
  return result;
}

Value Value::marked(Mark mark, FunctionRef<Value(const Value&)> mark_part) const {
  if (is_foreign()) return foreign(shared_as<Foreign>(Kind::kForeign).type, content().marked(mark));
  Value result = with_parts(mark_part);
  result.mark_ |= mark;
  return result;
}

Value Value::revealed() const {
  if (!has_secret()) return *this;
  static const Mark data(Secrecy::kPublic, "nonsensitive()");
  if (is_text()) {
    std::vector<Run> shown = runs();
    for (Run& run : shown) run.mark = run.mark.secret() ? data : run.mark;
    return text(as_text(), std::move(shown));
  }
  Value result = with_parts([](const Value& part) { return part.revealed(); });
  result.mark_ = data;
  return result;
}

std::string_view describe(Value::Kind kind) {
  static constexpr std::array<std::string_view, 11> kNames = {
      "null",   "a bool", "a number",        "a number",         "a number", "a string",
      "a list", "a map",  "a pending value", "an unknown value", "a struct"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace inlay
