#include "jinja/document.h"

#include <algorithm>
#include <unordered_map>

#include "jinja/dates.h"
#include "jinja/interpreter.h"

namespace inlay::jinja {
namespace {

class Deferred final : public Lazy {
 public:
  Deferred(const Datum& datum, Interpreter& interpreter, std::string_view name)
      : datum_(datum), interpreter_(interpreter), name_(name) {}

  const Datum& datum() const { return datum_; }
  Slot fresh() const { return deferred(datum_, interpreter_, name_); }

 private:
  Object compute() override {
    return datum_.is_deferred() ? interpreter_.resolve(datum_, name_) : to_object(datum_, &interpreter_, name_);
  }

  const Datum& datum_;
  Interpreter& interpreter_;
  std::string_view name_;
};

struct KeyHash {
  size_t operator()(const Datum* key) const {
    return key->kind == Datum::Kind::kInteger || key->kind == Datum::Kind::kFloat
               ? static_cast<size_t>(key->integer)
               : std::hash<std::string_view>()(key->bytes());
  }
};

struct SameKey {
  bool operator()(const Datum* a, const Datum* b) const { return same_key(*a, *b); }
};

Datum* allocate(Document& document, size_t count) {
  return std::pmr::polymorphic_allocator<Datum>(&document.memory).allocate(std::max<size_t>(count, 1));
}

Object list_object(const Datum& list, Interpreter* interpreter, std::string_view name) {
  Items items;
  items.reserve(list.size);
  for (const Datum& item : list.parts()) items.emplace_back(to_object(item, interpreter, name));
  Object object = Object::list(std::move(items));
  object.as_list().provenance = Provenance::kVariable;
  return object;
}

Object dict_object(const Datum& map, Interpreter* interpreter) {
  const std::span<const Datum> parts = map.parts();
  Table table;
  table.reserve(parts.size() / 2);
  Mark keys;
  for (size_t i = 0; i < parts.size(); i += 2) {
    Object key = to_object(parts[i], interpreter);
    Object value = to_object(parts[i + 1], interpreter, key.mark().secret() ? "" : parts[i].bytes());
    keys |= key.mark();
    if (key.is_text()) {
      table.add(std::move(key), std::move(value));
    } else {
      table.set(std::move(key), std::move(value));  // Python takes 1, 1.0 and true for one key.
    }
  }
  Object object = Object::dict(std::move(table));
  object.as_dict().provenance = Provenance::kVariable;
  object.add_mark(keys);
  return object;
}

Object unmarked_object(const Datum& datum, Interpreter* interpreter, std::string_view name) {
  switch (datum.kind) {
    case Datum::Kind::kNull: return {};
    case Datum::Kind::kBool: return Object::boolean(datum.integer != 0);
    case Datum::Kind::kInteger: return Object::integer(datum.integer);
    case Datum::Kind::kFloat: return Object::real(datum.real);
    case Datum::Kind::kList: return list_object(datum, interpreter, name);
    case Datum::Kind::kMap: return dict_object(datum, interpreter);
    case Datum::Kind::kMarkedText: return from_value(*datum.value);
    case Datum::Kind::kBigInteger: return Object::whole(std::string(datum.bytes()));
    case Datum::Kind::kDate: return make_special<Date>(*parse_yaml_moment(datum.bytes()));
    default: break;
  }
  if (interpreter == nullptr) return Object::text(datum.bytes());
  return datum.is_deferred() ? deferred(datum, *interpreter, name).unobserved() : Object::view(datum.bytes());
}

Slot stored_slot(const Slot& slot) {
  const Object& object = slot.unobserved();
  if (object.kind() != Object::Kind::kLazy) return stored_copy(object);
  const auto* variable = dynamic_cast<const Deferred*>(object.cell());
  return variable != nullptr ? variable->fresh().marked(object.mark()) : stored_copy(force(slot));
}

}  // namespace

std::string_view Datum::bytes() const {
  if (kind == Datum::Kind::kMarkedText) return value->as_text();
  return kind >= Datum::Kind::kBigInteger ? std::string_view(first_byte, size) : std::string_view();
}

Datum Document::at(const Range& where, Mark mark) {
  if (origins.empty() || origins.back().file != where.file || origins.back().mark != mark) {
    origins.push_back({where.file, mark});
  }
  return {.begin = where.begin, .end = where.end, .origin = &origins.back()};
}

Datum Document::text(Datum place, Datum::Kind kind, std::string_view bytes) {
  char* copy = static_cast<char*>(memory.allocate(bytes.size() + 1, 1));
  std::ranges::copy(bytes, copy);
  place.kind = kind;
  place.size = static_cast<uint32_t>(bytes.size());
  place.first_byte = copy;
  return place;
}

Datum Document::list(Datum place, std::span<const Datum> items) {
  Datum* copy = allocate(*this, items.size());
  std::uninitialized_copy(items.begin(), items.end(), copy);
  place.kind = Datum::Kind::kList;
  place.size = static_cast<uint32_t>(items.size());
  place.first_part = copy;
  return place;
}

Datum Document::map(Datum place, std::span<const Datum> keys_and_values) {
  constexpr size_t kMostToScan = 32;
  Datum* parts = allocate(*this, keys_and_values.size());
  size_t size = 0;
  std::unordered_map<const Datum*, size_t, KeyHash, SameKey> positions;
  for (size_t i = 0; i < keys_and_values.size(); i += 2) {
    const Datum& key = keys_and_values[i];
    size_t position = 0;
    if (keys_and_values.size() > kMostToScan) {
      position = positions.try_emplace(&key, size).first->second;
    } else {
      while (position < size && !same_key(parts[position], key)) position += 2;
    }
    std::uninitialized_copy_n(&key, 2, parts + position);
    size = std::max(size, position + 2);
  }
  place.kind = Datum::Kind::kMap;
  place.size = static_cast<uint32_t>(size);
  place.first_part = parts;
  return place;
}

Datum Document::number(Datum place, const Object& number) {
  if (number.is_float()) {
    place.kind = Datum::Kind::kFloat;
    place.real = number.as_real();
  } else if (number.is_small_whole()) {
    place.kind = number.is_bool() ? Datum::Kind::kBool : Datum::Kind::kInteger;
    place.integer = number.as_integer();
  } else {
    return text(place, Datum::Kind::kBigInteger, number.as_digits());
  }
  return place;
}

Data finish(const std::shared_ptr<Document>& document, const Datum& root) {
  return {document, document->list({}, {&root, 1}).first_part};
}

bool same_key(const Datum& a, const Datum& b) {
  const auto is_string = [](const Datum& key) {
    return key.kind == Datum::Kind::kMarkedText || key.kind >= Datum::Kind::kText;
  };
  if (is_string(a) && is_string(b)) return a.bytes() == b.bytes();
  if (a.kind != b.kind) return false;
  if (a.kind == Datum::Kind::kFloat) return a.real == b.real;
  return a.kind >= Datum::Kind::kBigInteger ? a.bytes() == b.bytes() : !a.is_collection() && a.integer == b.integer;
}

Object to_object(const Datum& datum, Interpreter* interpreter, std::string_view name) {
  const Descent descent;
  spend(1);
  Object object = unmarked_object(datum, interpreter, name);
  object.add_mark(datum.mark());
  return object;
}

Slot deferred(const Datum& datum, Interpreter& interpreter, std::string_view name) {
  return Object::holding(Object::Kind::kLazy, new Deferred(datum, interpreter, name));
}

std::optional<std::string_view> ciphertext_of(const Slot& slot) {
  const auto* variable = dynamic_cast<const Deferred*>(slot.unobserved().cell());
  if (variable == nullptr || variable->datum().kind != Datum::Kind::kEncrypted) return std::nullopt;
  return variable->datum().bytes();
}

Object stored_copy(const Object& result) {
  const Descent descent;
  spend(1);
  Object copy;
  if (result.is_sequence()) {
    Items items;
    items.reserve(result.items().size());
    for (const Slot& item : result.items()) items.push_back(stored_slot(item));
    copy = result.is_list() ? Object::list(std::move(items)) : Object::tuple(std::move(items));
    copy.as_list().provenance = Provenance::kVariable;
  } else if (result.is_dict()) {
    Table table;
    for (const Pair& pair : result.table()) table.add(pair.key, stored_slot(pair.value));
    copy = Object::dict(std::move(table));
    copy.as_dict().provenance = Provenance::kVariable;
  } else if (result.kind() != Object::Kind::kSpecial || is_time(result)) {
    return result;
  } else {
    return printed(result, Dialect::kAnsible, {});
  }
  copy.add_mark(result.mark());
  return copy;
}

}  // namespace inlay::jinja
