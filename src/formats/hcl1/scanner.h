#pragma once
#include <string>
#include <string_view>

#include "base/limits.h"
#include "formats/hcl1/hcl1.h"

namespace inlay::formats::hcl1 {

/// Whether `${` means anything in a string.
enum class Interpolations { kNone, kKept };

/// The place in a file, and the tokens that both syntaxes share.
class TokenReader {
 public:
  explicit TokenReader(SourcePtr source) : source_(std::move(source)), text_(source_->text()) {}

  size_t offset() const { return offset_; }
  bool at_end() const { return offset_ >= text_.size(); }
  /// `peek` gives 0 past the end.
  char peek(size_t ahead = 0) const { return offset_ + ahead < text_.size() ? text_[offset_ + ahead] : '\0'; }
  std::string_view rest() const { return text_.substr(offset_); }
  void skip(size_t bytes) { offset_ += bytes; }
  /// Skips `c` if it comes next.
  bool take(char c);
  void skip_blanks();
  /// Letters, digits, `_`, `-` and `.`.
  std::string_view word();

  bool at_number() const;
  Term number();
  /// `string` reads a string from its opening quote, and gives it decoded.
  std::string string(Interpolations interpolations = Interpolations::kNone);

  Range from(size_t begin) const { return Range::of(source_, begin, offset_); }
  /// Messages quote nothing of the file, which may hold tokens.
  [[noreturn]] void fail(size_t at, Literal summary, Literal hint) const;
  /// Call it for each key and value, with the levels that it stands in.
  void count_item(size_t depth);

 private:
  void skip_digits();
  /// Decodes one of Go's escapes, from its backslash.
  void escape(std::string& decoded);
  std::string_view interpolation();

  SourcePtr source_;
  std::string_view text_;
  size_t offset_ = 0;
  ItemCount items_;
};

constexpr bool starts_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}

ParsedFile parse_json(const SourcePtr& source);

}  // namespace inlay::formats::hcl1
