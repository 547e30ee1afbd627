#include "typing/typing.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "typing/number.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::typing {
namespace {

using Kind = Type::Kind;

bool is_sequence(const Type& type) {
  return type.kind() == Kind::kList || type.kind() == Kind::kSet || type.kind() == Kind::kTuple;
}

bool is_mapping(const Type& type) { return type.kind() == Kind::kMap || type.kind() == Kind::kObject; }

bool same_shape(const Type& a, const Type& b) {
  return a.kind() == b.kind() && a.members().size() == b.members().size() && std::ranges::equal(a.names(), b.names());
}

bool mentions_any(const Type& type) { return type.is_any() || std::ranges::any_of(type.members(), mentions_any); }

/// Tuples of one length, or objects with the same names.
std::optional<Type> unify_memberwise(const std::vector<Type>& types) {
  const Type& first = types.front();
  std::vector<Type> members;
  for (size_t i = 0; i < first.members().size(); ++i) {
    const auto column = vector_of<Type>(types, [&](const Type& type) { return type.members()[i]; });
    std::optional<Type> member = unify(column);
    if (!member) return std::nullopt;
    members.push_back(*std::move(member));
  }
  if (first.kind() == Kind::kTuple) return Type::tuple(std::move(members));
  return Type::object({first.names().begin(), first.names().end()}, std::move(members));
}

std::optional<Type> unify_as_collection(Kind kind, const std::vector<Type>& types) {
  std::vector<Type> pooled;
  for (const Type& type : types) pooled.insert(pooled.end(), type.members().begin(), type.members().end());
  std::optional<Type> element = unify(pooled);
  if (!element) return std::nullopt;
  return Type::collection(kind, *std::move(element));
}

/// Where a set is among them, Nomad takes the type of the lists, or else of the sets, and converts the rest to that.
std::optional<Type> unify_with_sets(Kind kind, std::vector<Type> types) {
  const std::optional<Type> pooled = unify_as_collection(kind, types);
  std::erase_if(types, [&](const Type& type) { return type.kind() != kind; });
  const std::optional<Type> own = unify_as_collection(kind, types);
  return pooled && own && !mentions_any(*own) ? own : pooled;
}

constexpr Literal kChangeEither = "change the value, or the type that it must have";

[[noreturn]] void refuse(std::string detail, Literal hint = kChangeEither) {
  throw Error({.summary = "a value has the wrong type", .detail = std::move(detail), .hint = hint});
}

/// The hint depends only on the type that is wanted, since the value's own may be secret.
Literal way_to(const Type& type) {
  if (type.kind() == Kind::kString)
    return "pick one part, as in vault(PATH, FIELD), or make text with jsonencode() or join()";
  if (type.kind() == Kind::kList)
    return R"(write a list in brackets; a command is a list of its words, like ["ls", "-l"])";
  return kChangeEither;
}

[[noreturn]] void refuse_kind(const Value& value, const Type& type) {
  refuse(fmt::format("expected {}, found {}", type.describe(), describe(value.kind())), way_to(type));
}

Value to_primitive(const Value& value, const Type& type) {
  if (type.kind() == Kind::kString && value.is_number()) return Value::text(number_text(value));
  if (type.kind() == Kind::kString && value.is_bool()) return Value::text(value.as_bool() ? "true" : "false");
  if (!value.is_text()) refuse_kind(value, type);

  const std::string& text = value.as_text();
  if (type.kind() == Kind::kNumber) {
    if (std::optional<Value> number = parse_number(text)) return *std::move(number);
  } else if (text == "true" || text == "1" || text == "false" || text == "0") {
    return Value::boolean(text == "true" || text == "1");
  }
  refuse(fmt::format("\"{:.80}\" is not a {}{}", text, type.describe(),
                     trim(text).size() < text.size() ? "; trimspace() drops the white space around it" : ""));
}

/// Converts `values` to one type, which it gives: `wanted`, with each `any` in it made definite.
Type convert_all(std::vector<Value>& values, const Type& wanted) {
  for (Value& value : values) value = convert(value, wanted);
  if (values.empty() || !mentions_any(wanted)) return wanted;

  const auto types = vector_of<Type>(values, [&](const Value& value) { return type_of(value); });
  const std::optional<Type> common = unify(types);
  if (!common) refuse("all elements of a list, set or map must convert to one type");
  for (size_t i = 0; i < values.size(); ++i) {
    if (types[i] != *common) values[i] = convert(values[i], *common);
  }
  return *common;
}

Value to_map(const Value& value, const Type& element) {
  auto values = vector_of<Value>(value.entries(), [&](const Entry& entry) { return entry.value; });
  Type common = convert_all(values, element.is_any() ? value.declared_type() : element);
  std::vector<Entry> entries;
  entries.reserve(values.size());
  for (const Entry& entry : value.entries()) entries.push_back({entry.key, std::move(values[entries.size()])});
  return Value::map(std::move(entries), MapKind::kMap, std::move(common));
}

Value to_object(const Value& value, const Type& type) {
  std::vector<Entry> entries;
  for (const std::string& name : type.names()) {
    const Value* member = value.find(name);
    if (member == nullptr) refuse(fmt::format("the attribute \"{}\" is required", name));
    entries.push_back({name, convert(*member, type.members()[entries.size()])});
  }
  return Value::map(std::move(entries));
}

Value to_tuple(const Value& value, const Type& type) {
  if (value.seq_kind() != SeqKind::kTuple || value.items().size() != type.members().size()) {
    refuse(fmt::format("expected {}, found {}", type.describe(), type_of(value).describe()));
  }
  std::vector<Value> items;
  for (const Value& item : value.items()) items.push_back(convert(item, type.members()[items.size()]));
  return Value::seq(std::move(items));
}

Value convert_known(const Value& value, const Type& type) {
  if (value.is_null()) return Value::null(type);
  if (type.is_primitive()) return to_primitive(value, type);
  if (is_mapping(type) ? !value.is_map() : !value.is_seq()) refuse_kind(value, type);
  if (type.kind() == Kind::kObject) return to_object(value, type);
  if (type.kind() == Kind::kTuple) return to_tuple(value, type);
  if (type.kind() == Kind::kMap) return to_map(value, type.element());

  std::vector<Value> items(value.items().begin(), value.items().end());
  const Type& element = type.element().is_any() ? value.declared_type() : type.element();
  return type.kind() == Kind::kList ? make_list(std::move(items), element) : make_set(std::move(items), element);
}

/// `plainly_fits` gives true when no walk is needed to see that `value` is of `type`.
bool plainly_fits(const Value& value, const Type& type) {
  const auto holds_element = [&] { return type.element().is_any() || type.element() == value.declared_type(); };
  switch (type.kind()) {
    case Kind::kAny: return true;
    case Kind::kBool: return value.is_bool();
    case Kind::kNumber: return value.is_number();
    case Kind::kString: return value.is_text();
    case Kind::kList: return value.is_seq() && value.seq_kind() == SeqKind::kList && holds_element();
    case Kind::kSet: return value.is_seq() && value.seq_kind() == SeqKind::kSet && holds_element();
    case Kind::kMap: return value.is_map() && value.map_kind() == MapKind::kMap && holds_element();
    default: return false;
  }
}

/// Nomad orders a set of collections by a text of this form.
std::string ordering_key(const Value& value) {
  if (value.is_null()) return "~";
  if (value.is_bool()) return value.as_bool() ? "T" : "F";
  if (value.is_number()) return number_text(value);
  if (value.is_text()) return '"' + replace_all(replace_all(value.as_text(), "\\", "\\\\"), "\"", "\\\"") + '"';
  std::string key;
  if (value.is_seq()) {
    for (const Value& item : value.items()) key += ordering_key(item) + ";";
    return value.seq_kind() == SeqKind::kTuple ? "<" + key + ">" : "[" + key + "]";
  }
  const bool named = value.map_kind() == MapKind::kMap;
  for (const Entry* entry : value.sorted_entries()) {
    key += (named ? ordering_key(Value::text(entry->key)) + ":" : "") + ordering_key(entry->value) + ";";
  }
  return named ? "{" + key + "}" : "<" + key + ">";
}

void sort_for_set(std::vector<Value>& items, const Type& element) {
  const auto nulls = std::ranges::stable_partition(items, [](const Value& item) { return !item.is_null(); });
  if (element.kind() == Kind::kNumber) {
    std::sort(items.begin(), nulls.begin(), [](const Value& a, const Value& b) { return compare_numbers(a, b) < 0; });
    return;
  }
  auto keyed = vector_of<Entry>(std::span(items.begin(), nulls.begin()), [&](const Value& item) {
    return Entry{item.is_text() ? item.as_text() : ordering_key(item), item};
  });
  std::ranges::sort(keyed, {}, &Entry::key);
  std::ranges::transform(keyed, items.begin(), &Entry::value);
}

bool equal_numbers(const Value& a, const Value& b) {
  if (std::is_eq(compare_numbers(a, b))) return true;
  // Nomad takes fractions that print alike as equal, so that 0.1 + 0.2 == 0.3.
  return !is_whole(a) && !is_whole(b) && number_text(a) == number_text(b);
}

}  // namespace

Type type_of(const Value& value) {
  if (value.is_bool()) return Type::boolean();
  if (value.is_number()) return Type::number();
  if (value.is_text()) return Type::string();
  std::vector<Type> members;
  if (value.is_seq()) {
    if (value.seq_kind() != SeqKind::kTuple) {
      return Type::collection(value.seq_kind() == SeqKind::kList ? Kind::kList : Kind::kSet, value.declared_type());
    }
    for (const Value& item : value.items()) members.push_back(type_of(item));
    return Type::tuple(std::move(members));
  }
  if (!value.is_map()) return value.declared_type();
  if (value.map_kind() == MapKind::kMap) return Type::collection(Kind::kMap, value.declared_type());
  std::vector<std::string> names;
  for (const Entry* entry : value.sorted_entries()) {
    names.push_back(entry->key);
    members.push_back(type_of(entry->value));
  }
  return Type::object(std::move(names), std::move(members));
}

std::optional<Type> unify(std::span<const Type> types) {
  std::vector<Type> definite;
  for (const Type& type : types) {
    if (!type.is_any() && (definite.empty() || definite.back() != type)) definite.push_back(type);
  }
  if (definite.size() <= 1) return definite.empty() ? Type() : definite.front();

  const auto has = [&](Kind kind) { return std::ranges::find(definite, kind, &Type::kind) != definite.end(); };
  if (std::ranges::all_of(definite, &Type::is_primitive)) {
    return has(Kind::kString) ? std::optional(Type::string()) : std::nullopt;
  }
  const Type& first = definite.front();
  if (!first.is_collection() && std::ranges::all_of(definite, [&](const Type& t) { return same_shape(t, first); })) {
    return unify_memberwise(definite);
  }
  if (std::ranges::all_of(definite, is_mapping)) return unify_as_collection(Kind::kMap, definite);
  if (!std::ranges::all_of(definite, is_sequence)) return std::nullopt;
  if (has(Kind::kSet)) return unify_with_sets(has(Kind::kList) ? Kind::kList : Kind::kSet, definite);
  return unify_as_collection(Kind::kList, definite);
}

Value convert(const Value& value, const Type& type) {
  if (!value.is_known() || plainly_fits(value, type)) return value;
  const Value converted = convert_known(value, type);
  return value.is_text() ? converted.marked(value.deep_mark()) : chosen_by(converted, value.mark());
}

Value make_list(std::vector<Value> items, const Type& element) {
  Type common = convert_all(items, element);
  return Value::seq(std::move(items), SeqKind::kList, std::move(common));
}

Value make_set(std::vector<Value> items, const Type& element) {
  const Value list = make_list(std::move(items), element);
  if (!list.is_wholly_known()) return list.is_pending() ? list : opaque_from(list, {});
  std::vector<Value> members(list.items().begin(), list.items().end());
  sort_for_set(members, list.declared_type());
  members.erase(std::unique(members.begin(), members.end(), equal), members.end());
  // The order and the size tell something of each element.
  return chosen_by(Value::seq(std::move(members), SeqKind::kSet, list.declared_type()), list.deep_mark());
}

bool equal(const Value& a, const Value& b) {
  if (a.is_number() && b.is_number()) return equal_numbers(a, b);
  if (a.kind() != b.kind()) return false;
  if (a.is_bool()) return a.as_bool() == b.as_bool();
  if (a.is_text()) return a.as_text() == b.as_text();
  if (a.is_null()) return true;
  if (a.declared_type() != b.declared_type()) return false;
  if (a.is_seq()) return a.seq_kind() == b.seq_kind() && std::ranges::equal(a.items(), b.items(), equal);
  const auto same_entry = [](const Entry* x, const Entry* y) { return x->key == y->key && equal(x->value, y->value); };
  return a.map_kind() == b.map_kind() && std::ranges::equal(a.sorted_entries(), b.sorted_entries(), same_entry);
}

}  // namespace inlay::typing
