#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jinja/cell.h"
#include "value/value.h"

namespace inlay::jinja {

class Object;
class Slot;
class Table;
class DictSource;
struct Dict;
struct List;
using Items = std::vector<Slot>;

/// `type_name` gives Python's name for the type: `str`, `NoneType`.
std::string_view type_name(const Object& object);
[[noreturn]] void throw_wrong_type(std::string_view expected, const Object& found);

/// A Python value, with its mark. Lists and dicts are shared between copies, and can change.
class Object {
 public:
  enum class Kind : uint8_t {
    kNone,
    kBool,
    kInteger,
    kBigInteger,  ///< The decimal digits of a number that `int64_t` cannot hold.
    kFloat,
    kText,
    kList,
    kTuple,
    kDict,
    kSpecial,  ///< A macro, a loop, a date: see `Special`.
    kOmit,
    kUndefined,
    kPending,
    kUnknown,
    kLazy,  ///< Only inside a Slot.
  };

  Object() = default;
  Object(const Object& other) : head_(other.head_), mark_(other.mark_), payload_(other.payload_) {
    if (head_.counted) payload_.cell->retain();
  }
  Object(Object&& other) noexcept
      : head_(std::exchange(other.head_, Head())), mark_(other.mark_), payload_(other.payload_) {}
  Object& operator=(Object other) noexcept {
    std::swap(head_, other.head_);
    std::swap(payload_, other.payload_);
    mark_ = other.mark_;
    return *this;
  }
  ~Object() {
    if (head_.counted) payload_.cell->release();
  }

  static Object boolean(bool value) { return {Kind::kBool, {.integer = value ? 1 : 0}}; }
  static Object integer(int64_t value) { return {Kind::kInteger, {.integer = value}}; }
  static Object count(size_t value) { return integer(static_cast<int64_t>(value)); }
  /// A whole number of any size, from its decimal digits.
  static Object whole(std::string digits);
  static Object real(double value) { return {Kind::kFloat, {.real = value}}; }
  static Object text(std::string bytes, std::vector<Run> runs = {});
  static Object text(std::string_view bytes) { return text(std::string(bytes)); }
  /// Text that outlives the render, and is not copied.
  static Object view(std::string_view bytes);
  /// Text that is already escaped for HTML.
  static Object markup(std::string bytes);
  static Object list(Items items);
  static Object tuple(Items items);
  static Object dict(Table table);
  /// A dict that asks `source` for each key, and for all its entries only when something goes through them.
  static Object dict_from(Ref<DictSource> source);
  static Object omit() { return {Kind::kOmit, {}}; }
  static Object pending() { return {Kind::kPending, {}}; }
  static Object unknown() { return {Kind::kUnknown, {}}; }
  /// `kind` is kSpecial, kUndefined or kLazy, and says what `cell` derives from.
  static Object holding(Kind kind, Cell* cell);

  Kind kind() const { return head_.kind; }
  bool is_none() const { return kind() == Kind::kNone; }
  bool is_bool() const { return kind() == Kind::kBool; }
  /// As in Python, a bool is a whole number.
  bool is_whole() const { return kind() >= Kind::kBool && kind() <= Kind::kBigInteger; }
  bool is_small_whole() const { return is_bool() || kind() == Kind::kInteger; }
  bool is_float() const { return kind() == Kind::kFloat; }
  bool is_number() const { return is_whole() || is_float(); }
  bool is_text() const { return kind() == Kind::kText; }
  bool is_markup() const { return is_text() && head_.counted && text_cell().is_markup; }
  bool is_list() const { return kind() == Kind::kList; }
  bool is_sequence() const { return is_list() || kind() == Kind::kTuple; }
  bool is_dict() const { return kind() == Kind::kDict; }
  bool is_omit() const { return kind() == Kind::kOmit; }
  bool is_undefined() const { return kind() == Kind::kUndefined; }
  bool is_unresolved() const { return kind() == Kind::kPending || kind() == Kind::kUnknown; }
  /// `is_variable` says whether it is a list or a dict of `Provenance::kVariable`.
  bool is_variable() const;

  /// `dict_source` gives null unless this is a dict that has a source.
  DictSource* dict_source() const;
  /// Adds a text, a list or a dict to one of its own kind, in place, so that all its holders see the change. It returns
  /// false and does nothing for other kinds, for texts with marks and for dicts with a source.
  bool extend(const Object& tail) const;

  // Asking for the wrong kind throws an Error that quotes no data.
  int64_t as_integer() const;
  /// `as_real` works for any number.
  double as_real() const;
  /// `as_digits` works for any whole number.
  std::string as_digits() const;
  std::string_view as_text() const {
    if (!is_text()) throw_wrong_type("a str", *this);
    return bytes();
  }
  /// `as_list` works for a list or a tuple.
  List& as_list() const;
  Dict& as_dict() const;
  const Items& items() const;
  const Table& table() const;
  /// `special` gives null unless this holds a `T`.
  template <typename T>
  T* special() const {
    return kind() == Kind::kSpecial ? dynamic_cast<T*>(payload_.cell) : nullptr;
  }
  /// `cell` gives null for a value that lives inside the Object.
  Cell* cell() const { return head_.counted ? payload_.cell : nullptr; }

  /// The mark covers all of a text, and the keys and size of a collection. An item has this mark besides its own.
  Mark mark() const { return head_.counted ? mark_ | payload_.cell->mark : mark_; }
  /// `overall_mark` gives what covers every byte of a text, besides its `runs`.
  Mark overall_mark() const { return mark_; }
  std::span<const Run> runs() const { return is_text() && head_.counted ? text_cell().runs : std::span<const Run>(); }
  void add_mark(Mark mark) { mark_ |= mark; }
  Object marked(Mark mark) const {
    Object copy = *this;
    copy.add_mark(mark);
    return copy;
  }

 private:
  struct Text final : Cell {
    Text(std::string&& content, std::vector<Run>&& marked);
    using Cell::weigh;

    bool is_markup = false;
    std::string bytes;
    std::vector<Run> runs;
  };

  static constexpr unsigned kViewSizeBits = 27;
  struct Head {
    Kind kind : 4 = Kind::kNone;
    bool counted : 1 = false;
    uint32_t view_size : kViewSizeBits = 0;
  };
  union Payload {
    int64_t integer;
    double real;
    const char* bytes;
    Cell* cell;
  };

  Object(Kind kind, Payload payload) : head_{.kind = kind}, payload_(payload) {}
  Text& text_cell() const { return *static_cast<Text*>(payload_.cell); }
  std::string_view bytes() const {
    return head_.counted ? text_cell().bytes : std::string_view(payload_.bytes, head_.view_size);
  }

  Head head_;
  Mark mark_;
  Payload payload_{};
};

/// An Object that nobody has looked at: an item, an argument or a variable. It may be copied and moved freely, keeping
/// its own mark and staying lazy. The only way to its content for a filter is `look`, which tells `guard`.
class Slot {
 public:
  Slot() = default;
  Slot(Object object) : object_(std::move(object)) {}

  Slot marked(Mark mark) const { return object_.marked(mark); }
  /// `unobserved` is for the engine's own bookkeeping, which must carry the mark itself. It may be lazy.
  const Object& unobserved() const { return object_; }

 private:
  Object object_;
};

struct Pair {
  Object key;
  Slot value;
};

/// A dict's content, in the order of insertion.
class Table {
 public:
  size_t size() const { return pairs_.size(); }
  bool empty() const { return pairs_.empty(); }
  const Pair* begin() const { return pairs_.data(); }
  const Pair* end() const { return pairs_.data() + pairs_.size(); }

  const Slot* find(const Object& key) const;
  const Slot* find(std::string_view key) const;
  void set(Object key, Slot value);
  /// `key` must outlive the render.
  void set(std::string_view key, Slot value) { set(Object::view(key), std::move(value)); }
  /// The dict must not have `key` yet.
  void add(Object key, Slot value);
  std::optional<Slot> take(const Object& key);
  void reserve(size_t size) { pairs_.reserve(size); }
  void clear();

 private:
  std::optional<size_t> position(const Object& key) const;
  void index(size_t position) const;

  std::vector<Pair> pairs_;
  /// This open-addressed index holds positions plus one. The first search of a large table builds it.
  mutable std::vector<uint32_t> buckets_;
};

/// Where a collection came from. Ansible writes a YAML anchor when it meets a variable's collection twice.
enum class Provenance : uint8_t { kComputed, kVariable };

struct List final : Container {
  explicit List(Items content);
  void clear() override { items.clear(); }
  /// Call after adding items.
  void grown();

  Items items;
  Provenance provenance = Provenance::kComputed;
};

/// The entries of a dict that would be costly to make whole. Both functions may throw `Unresolved`.
class DictSource : public Cell {
 public:
  virtual std::optional<Slot> find(std::string_view key) = 0;
  virtual Table entries() = 0;
};

struct Dict final : Container {
  explicit Dict(Table content);
  void clear() override { table.clear(); }
  /// Call after adding keys.
  void grown();

  Table table;
  Provenance provenance = Provenance::kComputed;
  /// `awaits_entries` says that `table` is yet to be filled from `source`, which `Object::as_dict` does.
  bool awaits_entries = false;
  /// The source answers for the keys that `table` lacks. Most dicts have none.
  Ref<DictSource> source;
};

struct CallArguments;
struct Builtin;
class Interpreter;
struct Place;

/// A value that is neither a scalar nor a collection.
class Special : public Container {
 public:
  virtual std::string_view type_name() const = 0;
  virtual std::optional<Slot> attribute(std::string_view /*name*/) { return std::nullopt; }
  virtual std::span<const Builtin> methods() const;
  virtual bool callable() const { return false; }
  virtual Slot call(Interpreter& interpreter, CallArguments& arguments, const Place& place);
  /// These are Python's `str` and `repr`. Most specials refuse to print, since that is a mistake in the template.
  virtual std::string text() const;
  virtual std::string representation() const { return text(); }
};

template <typename T, typename... Args>
Object make_special(Args&&... args) {
  return Object::holding(Object::Kind::kSpecial, new T(std::forward<Args>(args)...));
}

/// A value that is computed when it is first looked at.
class Lazy : public Container {
 public:
  const Object& value() {
    if (!value_) value_ = compute();
    return *value_;
  }
  void clear() override { value_.reset(); }

 private:
  virtual Object compute() = 0;

  std::optional<Object> value_;
};

}  // namespace inlay::jinja
