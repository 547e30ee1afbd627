#pragma once
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "value/value.h"

/// Go's types over `Value`. A plain Value is nil, a `bool`, an `int`, a `float64`, a `json.Number`, a `string` or a
/// `[]interface{}`. Every other one is foreign: a struct wraps the list of its fields, and a nil slice, map or pointer
/// wraps null.
namespace inlay::gotpl {

struct GoType;
struct OwnType;

struct StructField {
  std::string_view name;
  const GoType* type;
  /// Where a server's JSON has it, with dots between keys, if that is not under `name`.
  std::string_view source;
  /// Whether JSON leaves it out when it is empty.
  bool is_optional = false;
};

struct GoType : ForeignType {
  enum class Kind { kNil, kBool, kInt, kUint, kFloat, kString, kSlice, kMap, kStruct, kChannel };

  Kind kind;
  /// As `%T` prints it. That of a pointer starts with `*`.
  std::string_view name;
  /// Of a slice or a map. Null for `interface{}`.
  const GoType* element = nullptr;
  std::span<const StructField> fields;
  /// Its methods are the rows whose names start with this and a dot.
  std::string_view methods;
  /// Its `String` method, if it has one.
  Value (*to_string)(const Value&) = nullptr;
  bool is_own = false;

  bool is_pointer() const { return name.starts_with('*'); }
  bool is_integer() const { return kind == Kind::kInt || kind == Kind::kUint; }
};

/// The type of a single value and of its marked copies, which thereby share what is kept here.
struct OwnType : GoType {
  enum class Role {
    kDict,     ///< A map that `sprig_set` and the like change in place.
    kScratch,  ///< The same, for `scratch` and the maps inside it.
    kMissing,  ///< What a lookup did not find. `aside` is the map and the key.
    kLayer,    ///< A map of the data layers that is not evaluated yet. The content is its number.
    kOther,
  };

  mutable Role role;
  Value aside;
  /// The entries of a map that has been changed, and the mark of the keys and conditions that changed it.
  mutable std::optional<std::map<std::string, Value, std::less<>>> changed;
  mutable Mark changed_under;
  /// `changed` as a Value, or null until that is asked for.
  mutable Value latest;
};

inline constexpr GoType kNilType{{}, GoType::Kind::kNil, "<nil>"};
inline constexpr GoType kBoolType{{}, GoType::Kind::kBool, "bool"};
inline constexpr GoType kIntType{{}, GoType::Kind::kInt, "int"};
inline constexpr GoType kInt64Type{{}, GoType::Kind::kInt, "int64"};
/// Its content has the same bits.
inline constexpr GoType kUint64Type{{}, GoType::Kind::kUint, "uint64"};
inline constexpr GoType kByteType{{}, GoType::Kind::kUint, "uint8"};
inline constexpr GoType kFloatType{{}, GoType::Kind::kFloat, "float64"};
inline constexpr GoType kStringType{{}, GoType::Kind::kString, "string"};
inline constexpr GoType kJsonNumberType{{}, GoType::Kind::kString, "json.Number", nullptr, {}, "number"};
inline constexpr GoType kListType{{}, GoType::Kind::kSlice, "[]interface {}"};
inline constexpr GoType kStringsType{{}, GoType::Kind::kSlice, "[]string", &kStringType};
inline constexpr GoType kDictType{{}, GoType::Kind::kMap, "map[string]interface {}"};
inline constexpr GoType kStringMapType{{}, GoType::Kind::kMap, "map[string]string", &kStringType};
inline constexpr GoType kYamlMapType{{}, GoType::Kind::kMap, "map[interface {}]interface {}"};
/// Its content is the first number, and the one after the last.
inline constexpr GoType kChannelType{{}, GoType::Kind::kChannel, "<-chan int64"};

/// `type` must last as long as the program.
Value typed(const GoType& type, Value content);
Value with_own_type(const GoType& type, Value content, OwnType::Role role, Value aside = {});
/// A `map[string]interface{}`.
Value dict(std::vector<Entry> entries);
Value string_list(std::vector<Value> texts);
inline Value int64_value(int64_t number) { return typed(kInt64Type, Value::integer(number)); }

/// `value` is known.
const GoType& type_of(const Value& value);
/// Null unless `value` has one.
const OwnType* own_type(const Value& value);
bool has_role(const Value& value, OwnType::Role role);
/// Nil itself, and what a lookup did not find. A nil pointer is not.
inline bool is_nil(const Value& value) { return type_of(value).kind == GoType::Kind::kNil; }

/// Of a value whose kind is string.
const std::string& bytes_of(const Value& value);
/// Of a slice, or the fields of a struct.
std::span<const Value> elements_of(const Value& value);
/// Of a map as it is now, in the order of their keys.
std::span<const Entry* const> members_of(const Value& map);
std::optional<Value> find_member(const Value& map, std::string_view key);
/// Null when the struct has no such field. Throws for a nil pointer.
const Value* find_field(const Value& structure, std::string_view name);
/// Of a string, a slice or a map.
size_t size_of(const Value& value);

/// The `Entry::key` for a string, an integer or a bool, made so that keys sort as in Go. Nothing for another kind.
std::optional<std::string> map_key(const Value& key);
Value key_value(const std::string& key);

/// What Go gives for a key that `map` lacks: the zero of its elements, or else a missing value.
Value absent_member(const Value& map, std::string_view key);
/// `value` as a collection may hold it. A missing one forgets its map, or a chain of them could grow without a limit.
Value as_element(const Value& value);
/// Throws if `value` is missing, with the nearest key that does exist.
void refuse_missing(const Value& value);
/// Throws the same for a key that `map` lacks, whatever the type of its elements.
void refuse_absent_member(const Value& map, std::string_view key);
[[noreturn]] void refuse_type(std::string_view wanted, const Value& found);

bool is_true(const Value& value);
/// The mark on what decides a value's truth and size: the elements of a collection do not.
Mark outer_mark(const Value& value);
/// `reflect.DeepEqual`.
bool deeply_equal(const Value& a, const Value& b);

enum class Numbers { kAsParsed, kFloats, kAsWritten };
/// Plain data as Go's decoders put it into an `interface{}`. It keeps the marks.
Value decoded(const Value& data, Numbers numbers);
/// A server's JSON as Go decodes it into `type`. A null `type` is `interface{}`, with numbers as they were written.
/// The fields of a struct that are `given` take the place of those in `json`. Each part gets `mark` as it is made,
/// which saves the copy that marking the result would take.
Value decoded_as(const Value& json, const GoType* type, std::initializer_list<Entry> given = {}, Mark mark = {});

}  // namespace inlay::gotpl
