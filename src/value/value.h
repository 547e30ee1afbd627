#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/functional.h"
#include "value/mark.h"
#include "value/type.h"

/// This folder has the data that every language and source shares. Start with `Value` here, and then read `mark.h`,
/// which says where bytes came from, and `guard.h`, which carries marks through an operation. `reader.h` is an
/// evaluator's view of the outside world.
namespace inlay {

struct Entry;
struct Unknown;
class Value;

/// Who wrote a marked stretch. `value/text.h` says why that matters.
enum class Author {
  kSource,
  kUser,     ///< The user did, and an operation put it together with marked bytes.
  kUnclear,  ///< The user may have, but a function mixed it with marked bytes or a secret chose it.
};

/// A marked stretch of a text. An empty secret has an empty run.
struct Run {
  size_t begin;
  size_t end;
  Mark mark;
  Author author = Author::kSource;
};

/// The base of a type that only one language knows, such as a Go struct's.
struct ForeignType {};

/// HCL tells these apart; everything else makes tuples and objects. `typing/typing.h` makes the others.
enum class SeqKind { kTuple, kList, kSet };
enum class MapKind { kObject, kMap };

/// A Value is immutable and cheap to copy. It has no equality, order, truth or printing: each language brings its own.
///
/// What is inside a marked collection is marked too, so taking a part out never loses a mark. A collection's own mark
/// covers its keys and its size. A collection with a Pending in it is Pending.
class Value {
 public:
  enum class Kind : uint8_t {
    kNull,
    kBool,
    kInteger,
    kReal,
    kDecimal,  ///< A number in JSON's syntax that `int64_t` cannot hold. Each language reads it at its own precision.
    kText,     ///< Any bytes.
    kSeq,
    kMap,
    kPending,  ///< Depends on something that the next round fetches.
    kUnknown,  ///< Never known in this run: see `value/unknown.h`.
    kForeign,  ///< Another Value under a `ForeignType`. It never leaves the language that made it.
  };

  Value() = default;
  Value(const Value& other) : head_(other.head_), mark_(other.mark_), payload_(other.payload_) {
    if (head_.is_shared) payload_.shared->holders.fetch_add(1, std::memory_order_relaxed);
  }
  Value(Value&& other) noexcept : head_(std::exchange(other.head_, {})), mark_(other.mark_), payload_(other.payload_) {}
  Value& operator=(Value other) noexcept {
    std::swap(head_, other.head_);
    std::swap(payload_, other.payload_);
    mark_ = other.mark_;
    return *this;
  }
  ~Value() {
    if (head_.is_shared) release(payload_.shared);
  }

  static Value null(const Type& type = {});
  static Value boolean(bool value) { return Value(Kind::kBool, {.truth = value}); }
  static Value integer(int64_t value) { return Value(Kind::kInteger, {.integer = value}); }
  static Value real(double value) { return Value(Kind::kReal, {.real = value}); }
  static Value decimal(std::string digits);
  /// `runs` are in order and do not overlap.
  static Value text(std::string bytes, std::vector<Run> runs = {});
  static Value text(std::string_view bytes) { return text(std::string(bytes)); }
  static Value text(const char* bytes) { return text(std::string(bytes)); }
  static Value seq(std::vector<Value> items, SeqKind kind = SeqKind::kTuple, Type element = {});
  /// A repeated key keeps its first place and its last value.
  static Value map(std::vector<Entry> entries, MapKind kind = MapKind::kObject, Type element = {});
  static Value pending() { return Value(Kind::kPending, {}); }
  static Value unknown(Unknown unknown);
  /// It has the marks of `content`, and is Pending or Unknown if that is.
  static Value foreign(std::shared_ptr<const ForeignType> type, Value content);

  Kind kind() const { return head_.kind; }
  bool is_null() const { return kind() == Kind::kNull; }
  bool is_bool() const { return kind() == Kind::kBool; }
  bool is_integer() const { return kind() == Kind::kInteger; }
  bool is_number() const { return is_integer() || kind() == Kind::kReal || kind() == Kind::kDecimal; }
  bool is_text() const { return kind() == Kind::kText; }
  bool is_seq() const { return kind() == Kind::kSeq; }
  bool is_map() const { return kind() == Kind::kMap; }
  bool is_pending() const { return kind() == Kind::kPending; }
  bool is_unknown() const { return kind() == Kind::kUnknown; }
  bool is_foreign() const { return kind() == Kind::kForeign; }
  /// Neither Pending nor Unknown, though a collection may hold Unknowns.
  bool is_known() const { return !is_pending() && !is_unknown(); }
  bool is_wholly_known() const { return head_.is_shared ? payload_.shared->is_wholly_known : is_known(); }

  // Asking for the wrong kind throws an Error that quotes no data, so these also serve to take a reply apart.
  bool as_bool() const;
  int64_t as_integer() const;
  double as_real() const;
  const std::string& as_decimal() const;
  const std::string& as_text() const;
  const Unknown& as_unknown() const;
  const ForeignType& foreign_type() const;
  /// What a foreign value wraps; any other value itself.
  const Value& content() const { return is_foreign() ? foreign_content() : *this; }

  std::span<const Value> items() const;
  SeqKind seq_kind() const;
  /// The entries are in the order of insertion.
  std::span<const Entry> entries() const;
  /// These entries are sorted by the bytes of their keys.
  std::span<const Entry* const> sorted_entries() const;
  MapKind map_kind() const;
  /// `find` gives null when there is no such key, or this is no map.
  const Value* find(std::string_view key) const;
  /// This gives a null Value for a missing key, so that lookups chain.
  const Value& operator[](std::string_view key) const;
  /// A null's own type, or the type of what a list, set or map holds.
  const Type& declared_type() const;

  /// The mark on the value as a whole.
  Mark mark() const { return mark_; }
  /// The strongest mark on any part.
  Mark deep_mark() const { return head_.is_shared ? mark_ | payload_.shared->mark : mark_; }
  bool has_secret() const { return deep_mark().secret(); }
  /// The marked stretches of a text: one for all of it when the value itself is marked.
  std::vector<Run> runs() const;
  /// Adds `mark` to the value and all that is inside. It never makes a secret public.
  Value marked(Mark mark) const;
  /// Adds `mark` to a collection whose parts `mark_part` marks.
  Value marked(Mark mark, FunctionRef<Value(const Value&)> mark_part) const;
  /// Gives a collection of the same kind, without its own mark, that holds what `change` makes of each part. Any other
  /// value comes back as it is.
  Value with_parts(FunctionRef<Value(const Value&)> change) const;
  /// Works as `with_parts`, and also passes each part's key, which is empty for the items of a list.
  Value with_keyed_parts(FunctionRef<Value(std::string_view key, const Value&)> change) const;
  /// Makes every secret part public.
  Value revealed() const;

 private:
  /// The base of what a value keeps on the heap. Its copies share that, on any thread.
  struct Shared {
    virtual ~Shared() = default;

    mutable std::atomic<uint32_t> holders = 1;
    /// The strongest mark on anything inside.
    Mark mark;
    bool is_wholly_known = true;
  };
  template <typename T>
  struct Boxed;
  struct Text;
  struct Collection;
  struct Seq;
  struct Map;
  struct Foreign;

  struct Head {
    Kind kind = Kind::kNull;
    bool is_shared = false;
  };
  union Payload {
    int64_t integer;
    bool truth;
    double real;
    const Shared* shared;
  };

  explicit Value(Kind kind, Payload payload) : head_{kind}, payload_(payload) {}
  static Value holding(Kind kind, std::unique_ptr<const Shared> shared);
  /// Deletes `shared` if the caller was its last holder.
  static void release(const Shared* shared);
  const Payload& expect(Kind expected) const;
  template <typename T>
  const T& shared_as(Kind expected) const;
  const Value& foreign_content() const;
  /// `collection` gives null unless this is, or wraps, a list or a map.
  const Collection* collection() const;

  Head head_;
  Mark mark_;
  Payload payload_{};
};

struct Entry {
  std::string key;
  Value value;
};

/// `describe` names a kind for a message, such as "a string" or "a list".
std::string_view describe(Value::Kind kind);

}  // namespace inlay
