#include "jinja/object.h"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "jinja/builtin.h"
#include "jinja/python.h"

namespace inlay::jinja {
namespace {

/// A search of this many keys is quicker than hashing.
constexpr size_t kSmallTable = 16;

bool same_key(const Object& a, const Object& b) {
  return a.is_text() ? b.is_text() && a.as_text() == b.as_text() : equal(a, b);
}

}  // namespace

static_assert(sizeof(Object) == 16);

Object::Text::Text(std::string&& content, std::vector<Run>&& marked)
    : bytes(std::move(content)), runs(std::move(marked)) {
  for (const Run& run : runs) mark |= run.mark;
}

Object Object::holding(Kind kind, Cell* cell) {
  Object object(kind, {.cell = cell});
  object.head_.counted = true;
  cell->retain();
  return object;
}

Object Object::whole(std::string digits) {
  int64_t small = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), small).ec == std::errc()) return integer(small);
  Object big = text(std::move(digits));
  big.head_.kind = Kind::kBigInteger;
  return big;
}

Object Object::text(std::string bytes, std::vector<Run> runs) {
  check_text_size(static_cast<double>(bytes.size()));
  auto* cell = new Text(std::move(bytes), std::move(runs));
  Object object = holding(Kind::kText, cell);
  cell->weigh(sizeof(Text) + cell->bytes.size() + cell->runs.size() * sizeof(Run));
  return object;
}

Object Object::view(std::string_view bytes) {
  if (bytes.size() >> kViewSizeBits != 0) return text(bytes);
  Object object(Kind::kText, {.bytes = std::to_address(bytes.begin())});
  object.head_.view_size = static_cast<uint32_t>(bytes.size());
  return object;
}

Object Object::markup(std::string bytes) {
  Object object = text(std::move(bytes));
  object.text_cell().is_markup = true;
  return object;
}

Object Object::list(Items items) { return holding(Kind::kList, new List(std::move(items))); }
Object Object::tuple(Items items) { return holding(Kind::kTuple, new List(std::move(items))); }
Object Object::dict(Table table) { return holding(Kind::kDict, new Dict(std::move(table))); }

Object Object::dict_from(Ref<DictSource> source) {
  Object object = dict({});
  Dict& cell = object.as_dict();
  cell.source = std::move(source);
  cell.awaits_entries = true;
  return object;
}

DictSource* Object::dict_source() const {
  return is_dict() ? static_cast<Dict*>(payload_.cell)->source.get() : nullptr;
}

bool Object::extend(const Object& tail) const {
  if (is_list() && tail.is_list()) {
    List& list = as_list();
    list.items.insert(list.items.end(), tail.items().begin(), tail.items().end());
    list.grown();
    return true;
  }
  if (is_dict() && tail.is_dict() && dict_source() == nullptr && tail.dict_source() == nullptr) {
    Dict& dict = as_dict();
    spend(tail.table().size());
    for (const Pair& pair : tail.table()) dict.table.set(pair.key, pair.value);
    dict.grown();
    return true;
  }
  const auto is_plain = [](const Object& text) { return text.is_text() && !text.is_markup() && text.mark().empty(); };
  if (!head_.counted || !is_plain(*this) || !is_plain(tail)) return false;
  Text& text = text_cell();
  check_text_size(static_cast<double>(text.bytes.size() + tail.bytes().size()));
  text.bytes += tail.bytes();
  text.weigh(sizeof(Text) + text.bytes.size());
  return true;
}

bool Object::is_variable() const {
  if (is_dict()) return as_dict().provenance == Provenance::kVariable;
  return is_list() && as_list().provenance == Provenance::kVariable;
}

int64_t Object::as_integer() const {
  if (kind() == Kind::kBigInteger)
    throw Error({.summary = "a number is too large here", .hint = "use one that fits into 64 bits"});
  if (!is_small_whole()) throw_wrong_type("an int", *this);
  return payload_.integer;
}

double Object::as_real() const {
  if (is_float()) return payload_.real;
  if (is_small_whole()) return static_cast<double>(payload_.integer);
  if (!is_whole()) throw_wrong_type("a number", *this);
  const double real = std::strtod(as_digits().c_str(), nullptr);
  if (std::isinf(real))
    throw Error({.summary = "a number is too large for a float", .hint = "keep it whole: divide with // and not /"});
  return real;
}

std::string Object::as_digits() const {
  return kind() == Kind::kBigInteger ? std::string(bytes()) : std::to_string(as_integer());
}

List& Object::as_list() const {
  if (!is_sequence()) throw_wrong_type("a list", *this);
  return *static_cast<List*>(payload_.cell);
}

Dict& Object::as_dict() const {
  if (!is_dict()) throw_wrong_type("a dict", *this);
  Dict& dict = *static_cast<Dict*>(payload_.cell);
  if (dict.awaits_entries) {
    dict.table = dict.source->entries();
    dict.awaits_entries = false;
    dict.grown();
  }
  return dict;
}

const Items& Object::items() const { return as_list().items; }
const Table& Object::table() const { return as_dict().table; }

std::optional<size_t> Table::position(const Object& key) const {
  if (pairs_.size() <= kSmallTable) {
    for (size_t i = 0; i < pairs_.size(); ++i) {
      if (same_key(key, pairs_[i].key)) return i;
    }
    return std::nullopt;
  }
  if (buckets_.empty()) {
    spend(pairs_.size());
    buckets_.resize(std::bit_ceil(pairs_.size() * 3));
    for (size_t i = 0; i < pairs_.size(); ++i) index(i);
  }
  const size_t mask = buckets_.size() - 1;
  for (size_t at = hash(key) & mask; buckets_[at] != 0; at = (at + 1) & mask) {
    if (same_key(key, pairs_[buckets_[at] - 1].key)) return buckets_[at] - 1;
    spend(1);
  }
  return std::nullopt;
}

void Table::index(size_t position) const {
  const size_t mask = buckets_.size() - 1;
  size_t at = hash(pairs_[position].key) & mask;
  for (; buckets_[at] != 0; at = (at + 1) & mask) spend(1);
  buckets_[at] = static_cast<uint32_t>(position + 1);
}

const Slot* Table::find(const Object& key) const {
  const std::optional<size_t> found = position(key);
  return found ? &pairs_[*found].value : nullptr;
}

const Slot* Table::find(std::string_view key) const {
  if (pairs_.size() > kSmallTable) return find(Object::view(key));
  for (const Pair& pair : pairs_) {
    if (pair.key.is_text() && pair.key.as_text() == key) return &pair.value;
  }
  return nullptr;
}

void Table::set(Object key, Slot value) {
  if (const std::optional<size_t> found = position(key)) {
    pairs_[*found].value = std::move(value);
  } else {
    add(std::move(key), std::move(value));
  }
}

void Table::add(Object key, Slot value) {
  pairs_.push_back({std::move(key), std::move(value)});
  if (buckets_.size() < pairs_.size() * 2) {
    buckets_.clear();
  } else {
    index(pairs_.size() - 1);
  }
}

std::optional<Slot> Table::take(const Object& key) {
  const std::optional<size_t> found = position(key);
  if (!found) return std::nullopt;
  Slot value = std::move(pairs_[*found].value);
  pairs_.erase(pairs_.begin() + static_cast<ptrdiff_t>(*found));
  buckets_.clear();
  return value;
}

void Table::clear() {
  pairs_.clear();
  buckets_.clear();
}

List::List(Items content) : items(std::move(content)) { grown(); }

void List::grown() {
  check_item_count(static_cast<double>(items.size()));
  weigh(sizeof(List) + items.size() * sizeof(Slot));
}

Dict::Dict(Table content) : table(std::move(content)) { grown(); }

void Dict::grown() {
  check_item_count(static_cast<double>(table.size()));
  weigh(sizeof(Dict) + table.size() * sizeof(Pair));
}

std::span<const Builtin> Special::methods() const { return {}; }

Slot Special::call(Interpreter& /*interpreter*/, CallArguments& /*arguments*/, const Place& /*place*/) {
  throw Error({.summary = "this cannot be called",
               .detail = fmt::format("it is of type {}", type_name()),
               .hint = "take the ( ) away, or check the name before it"});
}

std::string Special::text() const {
  throw Error(
      {.summary = "this cannot be printed",
       .detail = fmt::format("it is of type {}", type_name()),
       .hint = "call it with (), or set a variable of this name; write d['items'] for a key named like a method"});
}

std::string_view type_name(const Object& object) {
  using Kind = Object::Kind;
  switch (object.kind()) {
    case Kind::kNone: return "NoneType";
    case Kind::kBool: return "bool";
    case Kind::kInteger:
    case Kind::kBigInteger: return "int";
    case Kind::kFloat: return "float";
    case Kind::kText: return object.is_markup() ? "Markup" : "str";
    case Kind::kList: return "list";
    case Kind::kTuple: return "tuple";
    case Kind::kDict: return "dict";
    case Kind::kSpecial: return object.special<Special>()->type_name();
    case Kind::kOmit: return "_OmitType";
    default: return "UndefinedMarker";
  }
}

void throw_wrong_type(std::string_view expected, const Object& found) {
  throw Error({.summary = "a value has the wrong type",
               .detail = fmt::format("expected {}, found {}", expected, type_name(found)),
               .hint = "convert it first, with a filter such as int, string or list"});
}

}  // namespace inlay::jinja
