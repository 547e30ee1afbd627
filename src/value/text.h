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

/// Concatenation: the one operation that keeps track of which bytes are secret.
class TextBuilder {
 public:
  void append(std::string_view bytes, Mark mark = {});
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

/// A stretch of a text with one mark, or with none.
struct Segment {
  std::string_view bytes;
  Mark mark;
};

/// All of `text`, in order. The views live as long as the text.
std::vector<Segment> segments(const Value& text);

/// The bytes of a text, with `kHidden` for each secret stretch.
std::string redacted_text(const Value& text);

/// A copy that is safe to print: each secret stretch, scalar or collection becomes `kHidden`.
Value redacted(const Value& value);

}  // namespace inlay
