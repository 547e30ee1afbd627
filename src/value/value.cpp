#include "value/value.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/limits.h"
#include "value/budget.h"
#include "value/unknown.h"

namespace inlay {

static_assert(sizeof(Value) <= 32);

/// The allocator and a shared pointer add this much to each string and collection.
constexpr size_t kBookkeepingBytes = 48;

struct Value::Text {
  std::string bytes;
  std::vector<Run> runs;
  Mark mark;
  ValueBudget::Weight weight{kBookkeepingBytes + sizeof(Text) + bytes.size() + runs.size() * sizeof(Run)};
};

/// What a collection knows of all that is inside it, so that no question walks the tree.
struct Value::Contents {
  Type element;
  Mark mark;
  size_t values = 0;
  size_t bytes = 0;
  size_t depth = 1;
  bool known = true;

  void add(const Value& value) {
    mark |= value.deep_mark();
    known = known && value.is_wholly_known();
    values += 1;
    if (value.content().is_text()) bytes += value.content().as_text().size();
    if (const Contents* inner = value.contents()) {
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
};

struct Value::Seq {
  SeqKind kind;
  std::vector<Value> items;
  Contents contents;
  ValueBudget::Weight weight{kBookkeepingBytes + sizeof(Seq) + items.size() * sizeof(Value)};
};

struct Value::Map {
  MapKind kind;
  std::vector<Entry> entries;
  std::vector<const Entry*> sorted;
  Contents contents;
  size_t key_bytes;
  ValueBudget::Weight weight{kBookkeepingBytes + sizeof(Map) + entries.size() * (sizeof(Entry) + sizeof(void*)) +
                             key_bytes};
};

struct Value::Foreign {
  Ref<ForeignType> type;
  Value content;
  ValueBudget::Weight weight{kBookkeepingBytes + sizeof(Foreign)};
};

namespace {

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

Value Value::null(const Type& type) { return type.is_any() ? Value() : Value(std::make_shared<const Type>(type)); }

Value Value::decimal(std::string digits) { return Value(std::make_shared<const std::string>(std::move(digits))); }

Value Value::text(std::string bytes, std::vector<Run> runs) {
  Mark mark;
  for (const Run& run : runs) mark |= run.mark;
  return Value(std::make_shared<const Text>(std::move(bytes), std::move(runs), mark));
}

Value Value::seq(std::vector<Value> items, SeqKind kind, Type element) {
  Contents contents{.element = std::move(element)};
  for (const Value& item : items) {
    if (item.is_pending()) return item;
    contents.add(item);
  }
  return Value(std::make_shared<const Seq>(kind, std::move(items), std::move(contents)));
}

Value Value::map(std::vector<Entry> entries, MapKind kind, Type element) {
  std::vector<const Entry*> sorted = sort_by_key(entries);
  const auto same_key = [](const Entry* a, const Entry* b) { return a->key == b->key; };
  if (std::adjacent_find(sorted.begin(), sorted.end(), same_key) != sorted.end()) {
    return map(without_repeats(entries, sorted), kind, std::move(element));
  }
  Contents contents{.element = std::move(element)};
  size_t key_bytes = 0;
  for (const Entry& entry : entries) {
    if (entry.value.is_pending()) return entry.value;
    key_bytes += entry.key.size();
    contents.bytes += entry.key.size();
    contents.add(entry.value);
  }
  // Moving the vector keeps the addresses that `sorted` holds.
  return Value(
      std::make_shared<const Map>(kind, std::move(entries), std::move(sorted), std::move(contents), key_bytes));
}

Value Value::unknown(Unknown unknown) { return Value(std::make_shared<const Unknown>(std::move(unknown))); }

Value Value::foreign(std::shared_ptr<const ForeignType> type, Value content) {
  if (!content.is_known()) return content;
  const Mark mark = content.mark_;
  Value made(std::make_shared<const Foreign>(std::move(type), std::move(content)));
  made.mark_ = mark;
  return made;
}

template <Value::Kind kKind>
const auto& Value::expect() const {
  if (const auto* data = std::get_if<static_cast<size_t>(kKind)>(&data_)) return *data;
  throw_wrong_kind(kKind, kind());
}

bool Value::as_bool() const { return expect<Kind::kBool>(); }
int64_t Value::as_integer() const { return expect<Kind::kInteger>(); }
double Value::as_real() const { return expect<Kind::kReal>(); }
const std::string& Value::as_decimal() const { return *expect<Kind::kDecimal>(); }
const std::string& Value::as_text() const { return expect<Kind::kText>()->bytes; }
const Unknown& Value::as_unknown() const { return *expect<Kind::kUnknown>(); }
const ForeignType& Value::foreign_type() const { return *expect<Kind::kForeign>()->type; }
const Value& Value::content() const { return is_foreign() ? expect<Kind::kForeign>()->content : *this; }
std::span<const Value> Value::items() const { return expect<Kind::kSeq>()->items; }
SeqKind Value::seq_kind() const { return expect<Kind::kSeq>()->kind; }
std::span<const Entry> Value::entries() const { return expect<Kind::kMap>()->entries; }
std::span<const Entry* const> Value::sorted_entries() const { return expect<Kind::kMap>()->sorted; }
MapKind Value::map_kind() const { return expect<Kind::kMap>()->kind; }

const Value* Value::find(std::string_view key) const {
  if (!is_map()) return nullptr;
  const auto sorted = sorted_entries();
  const auto found = std::partition_point(sorted.begin(), sorted.end(), [&](const Entry* e) { return e->key < key; });
  return found != sorted.end() && (*found)->key == key ? &(*found)->value : nullptr;
}

const Value& Value::operator[](std::string_view key) const {
  static const Value nothing;
  const Value* found = find(key);
  return found != nullptr ? *found : nothing;
}

const Value::Contents* Value::contents() const {
  if (is_foreign()) return content().contents();
  if (is_seq()) return &expect<Kind::kSeq>()->contents;
  return is_map() ? &expect<Kind::kMap>()->contents : nullptr;
}

const Type& Value::declared_type() const {
  static const Type any;
  if (const Contents* inner = contents()) return inner->element;
  return is_null() && expect<Kind::kNull>() ? *expect<Kind::kNull>() : any;
}

bool Value::is_wholly_known() const {
  const Contents* inner = contents();
  return inner != nullptr ? inner->known : is_known();
}

Mark Value::deep_mark() const {
  switch (kind()) {
    case Kind::kText: return mark_ | expect<Kind::kText>()->mark;
    case Kind::kSeq:
    case Kind::kMap: return mark_ | contents()->mark;
    case Kind::kUnknown: return mark_ | as_unknown().deep_mark();
    case Kind::kForeign: return content().deep_mark();
    default: return mark_;
  }
}

std::vector<Run> Value::runs() const {
  const Text& text = *expect<Kind::kText>();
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
  const bool covered = (mark_ | mark) == mark_;
  const bool would_cover_secret_runs = is_text() && !mark.secret() && has_secret();
  if (covered || would_cover_secret_runs) return *this;
  const auto is_covered = [&](const Value& part) { return (part.mark_ | mark) == part.mark_; };
  const bool has_parts_to_mark = is_foreign() || (is_seq() && !std::ranges::all_of(items(), is_covered)) ||
                                 (is_map() && !std::ranges::all_of(entries(), is_covered, &Entry::value));
  if (has_parts_to_mark) return marked(mark, [&](const Value& part) { return part.marked(mark); });
  Value result = *this;
  result.mark_ |= mark;
  return result;
}

Value Value::marked(Mark mark, FunctionRef<Value(const Value&)> mark_part) const {
  if (is_foreign()) return foreign(expect<Kind::kForeign>()->type, content().marked(mark));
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
