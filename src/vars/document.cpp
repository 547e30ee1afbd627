#include "vars/document.h"

#include <algorithm>
#include <cstdlib>
#include <unordered_map>

#include "base/strings.h"

namespace inlay::vars {
namespace {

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

Datum Document::number(Datum place, const Value& number) {
  if (number.is_bool() || number.is_integer()) {
    place.kind = number.is_bool() ? Datum::Kind::kBool : Datum::Kind::kInteger;
    place.integer = number.is_bool() ? static_cast<int64_t>(number.as_bool()) : number.as_integer();
    return place;
  }
  const bool is_decimal = number.kind() == Value::Kind::kDecimal;
  if (is_decimal && number.as_decimal().find_first_of(".eE") == std::string::npos) {
    const std::optional<int64_t> small = number_from<int64_t>(number.as_decimal());
    return small ? this->number(place, Value::integer(*small))
                 : text(place, Datum::Kind::kBigInteger, number.as_decimal());
  }
  place.kind = Datum::Kind::kFloat;
  place.real = is_decimal ? std::strtod(number.as_decimal().c_str(), nullptr) : number.as_real();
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

}  // namespace inlay::vars
