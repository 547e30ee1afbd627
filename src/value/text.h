#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/unknown.h"
#include "value/value.h"

namespace inlay {

/// This text stands in place of a secret.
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
  UnknownParts pieces_;
  std::optional<Value> unresolved_;
};

/// `segments` gives all of `text`, in order, cut where the mark changes. The views live as long as the text.
std::vector<Segment> segments(const Value& text);
/// `segments_by_author` works as `segments`, but it also cuts where the author changes, and says who that is.
std::vector<Segment> segments_by_author(const Value& text);

/// Goes through a text from its start, and copies bytes with their marks. The text must outlive it.
class TextCursor {
 public:
  explicit TextCursor(const Value& text) : segments_(segments_by_author(text)) {}

  void copy(size_t size, TextBuilder& to);
  /// Gives the mark of those skipped bytes that the user did not write.
  Mark skip(size_t size);

 private:
  /// `take` gives at most `size` bytes, and subtracts their number from `size`.
  Segment take(size_t& size);

  std::vector<Segment> segments_;
  size_t next_ = 0;
};

/// The bytes of a text, with `kHidden` for each secret stretch.
std::string redacted_text(const Value& text);

/// A copy that is safe to print: each secret stretch, scalar or collection becomes `kHidden`.
Value redacted(const Value& value);

/// Whether output shows secrets, as it does under `-reveal`.
enum class Disclosure { kHide, kReveal };

inline Value disclosed(const Value& value, Disclosure disclosure) {
  return disclosure == Disclosure::kReveal ? value : redacted(value);
}

// Marked bytes are data, and an operation marks its whole result. But a Nomad job also has text that the client
// interprets, such as `${NOMAD_PORT_http}` and a template's actions, and the user may pass that through an operation
// together with a secret. These functions mark as `Value::marked` does, and note who wrote such text.

/// `has_run_time_syntax` says whether bytes that the user wrote, or may have, open a run-time name or an action with
/// one of the usual delimiters.
bool has_run_time_syntax(const Value& value);

/// `chosen_by` marks a value that was only picked or moved. A secret choice makes it secret, since it would show what
/// was chosen.
Value chosen_by(const Value& value, Mark mark);

/// `joined_with` marks a text in which the user wrote every byte that has no mark yet.
Value joined_with(const Value& text, Mark mark);

/// `computed_from` gives `result` the marks of `inputs`, any of whose bytes may be anywhere in it.
Value computed_from(const Value& result, std::span<const Value> inputs);

}  // namespace inlay
