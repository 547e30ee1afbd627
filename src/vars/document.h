#pragma once
#include <deque>
#include <memory_resource>
#include <span>

#include "vars/vars.h"

/// The inside of `Data`.
namespace inlay::vars {

/// The file and the mark that many data share.
struct DatumSource {
  SourcePtr file;
  Mark mark;
};

/// A node of a Document. It owns nothing.
struct Datum {
  enum class Kind : uint8_t {
    kNull,
    kBool,
    kInteger,
    kFloat,
    kList,
    kMap,
    kMarkedText,  ///< A text of which only parts are marked.
    // The rest have `bytes`.
    kBigInteger,
    kDate,
    kText,
    kTemplate,
    kEncrypted,
    kSaltArmor,  ///< Text with armored messages in it.
  };

  Kind kind = Kind::kNull;
  /// This is the length of `bytes` or of `parts`.
  uint32_t size = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  const DatumSource* origin = nullptr;
  union {
    int64_t integer = 0;
    double real;
    const char* first_byte;
    const Datum* first_part;
    const Value* value;
  };

  bool is_collection() const { return kind == Kind::kList || kind == Kind::kMap; }
  bool is_deferred() const { return kind >= Kind::kTemplate; }
  /// The result of `bytes` is empty for a kind that has none.
  std::string_view bytes() const;
  /// A list's items, or a map's keys and values in turn.
  std::span<const Datum> parts() const {
    return is_collection() ? std::span(first_part, size) : std::span<const Datum>();
  }
  Mark mark() const { return origin != nullptr ? origin->mark : Mark(); }
  Range where() const { return origin != nullptr ? Range{origin->file, begin, end} : Range(); }
};

/// Owns the data of one file or one merge, in a few large blocks.
struct Document {
  /// A null at `where`, to be filled in.
  Datum at(const Range& where, Mark mark = {});
  /// These functions give `place` with a copy of the content in it.
  Datum text(Datum place, Datum::Kind kind, std::string_view bytes);
  Datum list(Datum place, std::span<const Datum> items);
  /// A repeated key keeps its first place and its last value.
  Datum map(Datum place, std::span<const Datum> keys_and_values);
  /// `number` is a bool or a number.
  Datum number(Datum place, const Value& number);

  std::pmr::monotonic_buffer_resource memory;
  std::deque<DatumSource> origins;
  std::deque<Value> values;
  /// These are the other documents that its data point into.
  std::vector<std::shared_ptr<const Document>> kept;
};

Data finish(const std::shared_ptr<Document>& document, const Datum& root);
bool same_key(const Datum& a, const Datum& b);

}  // namespace inlay::vars
