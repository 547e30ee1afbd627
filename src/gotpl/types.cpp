#include "gotpl/types.h"

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "formats/go/go.h"
#include "typing/number.h"
#include "value/budget.h"
#include "value/guard.h"
#include "value/plain.h"

namespace inlay::gotpl {
namespace {

/// No UTF-8 text has these bytes, so keys of other types cannot be taken for strings.
constexpr char kBoolKey = '\xFE';
constexpr char kIntegerKey = '\xFF';
constexpr size_t kIntegerKeySize = 17;
constexpr uint64_t kSignBit = uint64_t{1} << 63U;

/// The changes that a map has had, or null.
const OwnType* changes_of(const Value& map) {
  const OwnType* own = own_type(map);
  return own != nullptr && own->changed ? own : nullptr;
}

const Value& empty_text() {
  static const Value empty = Value::text("");
  return empty;
}

Value decoded_number(const Value& number, Numbers numbers) {
  if (numbers == Numbers::kAsWritten) {
    if (number.kind() == Value::Kind::kReal) return Value::decimal(formats::go::float_text(number.as_real(), 'g'));
    return number.is_integer() ? Value::decimal(std::to_string(number.as_integer())) : number;
  }
  if (number.is_integer())
    return numbers == Numbers::kFloats ? Value::real(static_cast<double>(number.as_integer())) : number;
  return number.kind() == Value::Kind::kReal ? number : Value::real(typing::to_double(number));
}

Value decoded_struct(const Value& json, const GoType& type, std::initializer_list<Entry> given, Mark mark) {
  if (json.is_null() && type.is_pointer() && std::empty(given)) return typed(type, Value().marked(mark));
  std::vector<Value> fields;
  fields.reserve(type.fields.size());
  for (const StructField& field : type.fields) {
    if (const auto* own = std::ranges::find(given, field.name, &Entry::key); own != given.end()) {
      fields.push_back(decoded_as(own->value, field.type, {}, mark));
      continue;
    }
    const std::string_view path = field.source.empty() ? field.name : field.source;
    const size_t dot = path.find('.');
    const Value& outer = json[path.substr(0, dot)];
    fields.push_back(
        decoded_as(dot == std::string_view::npos ? outer : outer[path.substr(dot + 1)], field.type, {}, mark));
  }
  return typed(type, Value::seq(std::move(fields)).marked(mark));
}

Value decoded_collection(const Value& json, const GoType& type, Mark mark) {
  if (json.is_null()) return typed(type, Value().marked(mark));
  if (type.kind == GoType::Kind::kSlice) {
    std::vector<Value> items;
    items.reserve(json.items().size());
    for (const Value& item : json.items()) items.push_back(decoded_as(item, type.element, {}, mark));
    return typed(type, Value::seq(std::move(items)).marked(mark));
  }
  std::vector<Entry> entries;
  entries.reserve(json.entries().size());
  for (const Entry& entry : json.entries())
    entries.push_back({entry.key, decoded_as(entry.value, type.element, {}, mark)});
  return typed(type, Value::map(std::move(entries)).marked(mark));
}

}  // namespace

Value typed(const GoType& type, Value content) {
  return Value::foreign(std::shared_ptr<const ForeignType>(std::shared_ptr<void>(), &type), std::move(content));
}

Value with_own_type(const GoType& type, Value content, OwnType::Role role, Value aside) {
  auto own = std::make_shared<OwnType>(OwnType{type, role, std::move(aside)});
  own->is_own = true;
  return Value::foreign(std::move(own), std::move(content));
}

Value dict(std::vector<Entry> entries) {
  return with_own_type(kDictType, Value::map(std::move(entries)), OwnType::Role::kDict);
}
Value string_list(std::vector<Value> texts) { return typed(kStringsType, Value::seq(std::move(texts))); }

const GoType& type_of(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kForeign: return static_cast<const GoType&>(value.foreign_type());
    case Value::Kind::kBool: return kBoolType;
    case Value::Kind::kInteger: return kIntType;
    case Value::Kind::kReal: return kFloatType;
    case Value::Kind::kDecimal: return kJsonNumberType;
    case Value::Kind::kText: return kStringType;
    case Value::Kind::kSeq: return kListType;
    default: return kNilType;
  }
}

const OwnType* own_type(const Value& value) {
  return type_of(value).is_own ? &static_cast<const OwnType&>(type_of(value)) : nullptr;
}

bool has_role(const Value& value, OwnType::Role role) {
  return own_type(value) != nullptr && own_type(value)->role == role;
}

const std::string& bytes_of(const Value& value) {
  return value.kind() == Value::Kind::kDecimal ? value.as_decimal() : value.content().as_text();
}

std::span<const Value> elements_of(const Value& value) { return items_or_none(value.content()); }

std::span<const Entry* const> members_of(const Value& map) {
  const OwnType* own = changes_of(map);
  if (own == nullptr) return map.content().is_null() ? std::span<const Entry* const>() : map.content().sorted_entries();
  if (own->latest.is_null()) {
    std::vector<Entry> entries;
    entries.reserve(own->changed->size());
    for (const auto& [key, value] : *own->changed) entries.push_back({key, value});
    own->latest = Value::map(std::move(entries));
  }
  return own->latest.sorted_entries();
}

std::optional<Value> find_member(const Value& map, std::string_view key) {
  if (const OwnType* own = changes_of(map)) {
    const auto found = own->changed->find(key);
    return found != own->changed->end() ? std::optional(found->second.marked(map.mark() | own->changed_under))
                                        : std::nullopt;
  }
  const Value* found = map.content().find(key);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

const Value* find_field(const Value& structure, std::string_view name) {
  if (structure.content().is_null()) refuse_type("a struct", {});
  const std::span<const StructField> fields = type_of(structure).fields;
  const auto found = std::ranges::find(fields, name, &StructField::name);
  return found != fields.end() ? &elements_of(structure)[static_cast<size_t>(found - fields.begin())] : nullptr;
}

size_t size_of(const Value& value) {
  const GoType::Kind kind = type_of(value).kind;
  if (kind == GoType::Kind::kString) return bytes_of(value).size();
  if (kind == GoType::Kind::kSlice) return elements_of(value).size();
  if (kind != GoType::Kind::kMap) refuse_type("a string, a list or a map", value);
  return changes_of(value) != nullptr ? changes_of(value)->changed->size() : members_of(value).size();
}

std::optional<std::string> map_key(const Value& key) {
  const Value& content = key.content();
  if (content.is_text()) return content.as_text();
  if (content.is_bool()) return std::string{kBoolKey, content.as_bool() ? '1' : '0'};
  if (!content.is_integer()) return std::nullopt;
  return kIntegerKey + fmt::format("{:016x}", static_cast<uint64_t>(content.as_integer()) ^ kSignBit);
}

Value key_value(const std::string& key) {
  if (key.size() == 2 && key.front() == kBoolKey) return Value::boolean(key.back() == '1');
  const bool is_integer = key.size() == kIntegerKeySize && key.front() == kIntegerKey;
  const std::optional<uint64_t> bits = is_integer ? number_from<uint64_t>(key.substr(1), 16) : std::nullopt;
  return bits ? Value::integer(static_cast<int64_t>(*bits ^ kSignBit)) : Value::text(key);
}

Value absent_member(const Value& map, std::string_view key) {
  const GoType* element = type_of(map).element;
  const auto missing = [&](const GoType& type, const Value& content) {
    return with_own_type(type, content, OwnType::Role::kMissing, Value::seq({map, Value::text(key)}));
  };
  if (element == nullptr) return missing(kNilType, {}).marked(map.mark());
  if (element->to_string == nullptr) return decoded_as({}, element).marked(map.mark());
  // An item of a Nomad Variable passes Go's tests as an empty one, and still must not be printed.
  return missing(*element, Value::seq({Value::text(""), missing(kStringType, Value::text(""))})).marked(map.mark());
}

Value as_element(const Value& value) {
  if (!has_role(value, OwnType::Role::kMissing) || !is_nil(value)) return value;
  return absent_member(dict({}), own_type(value)->aside.items().back().as_text()).marked(value.mark());
}

void refuse_absent_member(const Value& map, std::string_view key) {
  try {
    refuse_missing(
        with_own_type(kNilType, {}, OwnType::Role::kMissing, Value::seq({map, Value::text(key)})).marked(map.mark()));
  } catch (Error& error) {
    error.diagnostics().front().hint = "correct its name, or take it with index, which strict_keys lets pass";
    throw;
  }
}

void refuse_missing(const Value& value) {
  if (!has_role(value, OwnType::Role::kMissing)) return;
  const Value& map = own_type(value)->aside.items().front();
  const std::string& key = own_type(value)->aside.items().back().as_text();
  Suggester suggester(key);
  for (const Entry* member : members_of(map)) suggester.consider(member->key);
  const std::optional<Value> data = find_member(map, "data");
  const bool is_one_deeper = data && type_of(*data).kind == GoType::Kind::kMap && find_member(*data, key);
  Error error({.summary = "a template uses a field that does not exist",
               .detail = fmt::format("there is no \"{:.200}\"", key_value(key).is_text() ? key : "such key"),
               .suggestion = is_one_deeper ? "data." + key : suggester.best(),
               .hint = "correct its name, or test for it with if, or or sprig_default"});
  withhold(error, value.mark() | (changes_of(map) != nullptr ? changes_of(map)->changed_under : Mark()), {});
  throw Error(error);
}

void refuse_type(std::string_view wanted, const Value& found) {
  refuse_missing(found);
  const GoType& type = type_of(found);
  Diagnostic refusal{.summary = "a value has the wrong type",
                     .detail = fmt::format("expected {}, found {}", wanted, type.name),
                     .hint = "Go converts nothing by itself: use print, parseInt, sprig_int or the like"};
  if (&type == &kJsonNumberType)
    refusal.hint = "Vault's numbers are a kind of string: write .Int64 after the field, or pass it through print";
  if (wanted == "int" && type.is_integer()) refusal.hint = "pass it through sprig_int";
  if (wanted == "[]string" && type.kind == GoType::Kind::kSlice)
    refusal.hint = "sprig_join and sprig_toStrings take any list";
  if (type.methods == "item") refusal.hint = "an item of a Nomad Variable is no string: write .Value after its name";
  throw Error(std::move(refusal));
}

bool is_true(const Value& value) {
  const Value& content = value.content();
  switch (type_of(value).kind) {
    case GoType::Kind::kNil: return false;
    case GoType::Kind::kBool: return content.as_bool();
    case GoType::Kind::kInt:
    case GoType::Kind::kUint: return content.as_integer() != 0;
    case GoType::Kind::kFloat: return content.as_real() != 0;
    case GoType::Kind::kStruct:
    case GoType::Kind::kChannel: return !content.is_null();
    default: return type_of(value).is_pointer() ? !content.is_null() : size_of(value) > 0;
  }
}

Mark outer_mark(const Value& value) {
  const Value& content = value.content();
  return (content.is_seq() || content.is_map()) && type_of(value).kind != GoType::Kind::kChannel ? value.mark()
                                                                                                 : value.deep_mark();
}

bool deeply_equal(const Value& a, const Value& b) {
  ValueBudget::spend(1);
  if (type_of(a).name != type_of(b).name) return false;
  switch (type_of(a).kind) {
    case GoType::Kind::kNil: return true;
    case GoType::Kind::kBool: return a.as_bool() == b.as_bool();
    case GoType::Kind::kInt:
    case GoType::Kind::kUint: return a.content().as_integer() == b.content().as_integer();
    case GoType::Kind::kFloat: return a.as_real() == b.as_real();
    case GoType::Kind::kString: ValueBudget::spend_on_bytes(bytes_of(a).size()); return bytes_of(a) == bytes_of(b);
    case GoType::Kind::kMap:
      return std::ranges::equal(members_of(a), members_of(b), [](const Entry* x, const Entry* y) {
        return x->key == y->key && deeply_equal(x->value, y->value);
      });
    default: return std::ranges::equal(elements_of(a), elements_of(b), deeply_equal);
  }
}

Value decoded(const Value& data, Numbers numbers) {
  if (data.is_number()) return decoded_number(data, numbers).marked(data.mark());
  if (data.is_seq()) {
    std::vector<Value> items;
    items.reserve(data.items().size());
    for (const Value& item : data.items()) items.push_back(decoded(item, numbers));
    return Value::seq(std::move(items)).marked(data.mark());
  }
  if (!data.is_map()) return data;
  std::vector<Entry> entries;
  entries.reserve(data.entries().size());
  for (const Entry& entry : data.entries()) entries.push_back({entry.key, decoded(entry.value, numbers)});
  return dict(std::move(entries)).marked(data.mark());
}

Value decoded_as(const Value& json, const GoType* type, std::initializer_list<Entry> given, Mark mark) {
  if (type == nullptr) return decoded(json, Numbers::kAsWritten).marked(mark);
  if (json.is_foreign() || !json.is_known()) return json.marked(mark);
  switch (type->kind) {
    case GoType::Kind::kBool: return (json.is_bool() ? json : Value::boolean(false)).marked(mark);
    case GoType::Kind::kString: return (json.is_text() ? json : empty_text()).marked(mark);
    case GoType::Kind::kInt:
    case GoType::Kind::kUint: {
      const bool is_large = json.kind() == Value::Kind::kDecimal;
      const Value number =
          Value::integer(is_large ? static_cast<int64_t>(number_from<uint64_t>(json.as_decimal()).value_or(0))
                                  : integer_or_zero(json))
              .marked(mark);
      return type == &kIntType ? number : typed(*type, number);
    }
    case GoType::Kind::kStruct: return decoded_struct(json, *type, given, mark);
    default:
      return type == &kDictType && json.is_map() ? decoded(json, Numbers::kAsWritten).marked(mark)
                                                 : decoded_collection(json, *type, mark);
  }
}

}  // namespace inlay::gotpl
