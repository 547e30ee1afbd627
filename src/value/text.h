#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "value/unknown.h"
#include "value/value.h"

namespace inlay {

/// What stands in place of a secret.
inline constexpr std::string_view kHidden = "(sensitive)";

/// A stretch of a text with one mark, or with none.
struct Segment {
  std::string_view bytes;
  Mark mark;
  Author author = Author::kSource;
};

/// Concatenation: the one operation that keeps track of which bytes are secret.
class TextBuilder {
 public:
  void append(std::string_view bytes, Mark mark = {});
  void append(const Segment& segment);
  /// Takes a text, a Pending or an Unknown.
  void append(const Value& value);

  /// A text, unless a part was Pending or Unknown.
  Value finish() &&;

 private:
  void add_run(Run run);
  void close_text();

  std::string bytes_;
  std::vector<Run> runs_;
  Recipe pieces_;
  std::optional<Value> unresolved_;
};

/// All of `text`, in order. The views live as long as the text.
std::vector<Segment> segments(const Value& text);
/// As `segments`, but it also cuts where the author changes, and says who that is.
std::vector<Segment> segments_by_author(const Value& text);

/// Goes through a text from its start, and copies bytes with their marks. The text must outlive it.
class TextCursor {
 public:
  explicit TextCursor(const Value& text) : segments_(segments_by_author(text)) {}

  void copy(size_t size, TextBuilder& to);
  /// Gives the mark of those skipped bytes that the user did not write.
  Mark skip(size_t size);

 private:
  /// At most `size` bytes, which it takes from `size`.
  Segment take(size_t& size);

  std::vector<Segment> segments_;
  size_t next_ = 0;
};

/// The bytes of a text, with `kHidden` for each secret stretch.
std::string redacted_text(const Value& text);

/// A copy that is safe to print: each secret stretch, scalar or collection becomes `kHidden`.
Value redacted(const Value& value);

}  // namespace inlay
