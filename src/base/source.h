#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace inlay {

/// Whether messages may quote a text.
enum class Secrecy { kPublic, kSecret };

/// Lines and columns count from 1, and a column counts characters.
struct Position {
  size_t line;
  size_t column;
};

/// A text that inlay parses, under the name that the user knows it by. This is where a file's bytes become text: a
/// byte-order mark is no part of `text`, and no offset or column counts it.
class SourceFile {
 public:
  /// It shares `bytes` with the caller, since a data file may be large.
  SourceFile(std::string name, std::shared_ptr<const std::string> bytes, Secrecy secrecy);

  const std::string& name() const { return name_; }
  const std::string& text() const { return *text_; }
  /// Gives the byte-order mark that the file starts with, or an empty string.
  const std::string& byte_order_mark() const { return byte_order_mark_; }
  /// Gives the file as it was read, for copying it unchanged.
  std::string bytes() const { return byte_order_mark_ + text(); }
  bool secret() const { return secrecy_ == Secrecy::kSecret; }

  Position position(size_t offset) const;
  /// `line` gives a line without its line end.
  std::string_view line(size_t number) const;

 private:
  size_t characters_before(size_t offset) const;

  std::string name_;
  std::string byte_order_mark_;
  std::shared_ptr<const std::string> text_;
  Secrecy secrecy_;
  std::vector<uint32_t> line_starts_;
  /// The characters before each stride of bytes, so that a column costs little on the longest line.
  std::vector<uint32_t> characters_before_stride_;
};

using SourcePtr = std::shared_ptr<const SourceFile>;

SourcePtr make_source(std::string name, std::string bytes, Secrecy secrecy = Secrecy::kPublic);

/// Bytes of a source file. The default names no place.
struct Range {
  SourcePtr file;
  uint32_t begin = 0;
  uint32_t end = 0;

  static Range of(SourcePtr file, size_t begin, size_t end);

  explicit operator bool() const { return file != nullptr; }
  std::string_view text() const;
  /// `through` gives the range from this one's start to the end of `last`.
  Range through(const Range& last) const { return {file, begin, last.end}; }
  /// `file:line:column`, or nothing.
  std::string place() const;
  /// Gives `file:line`. The range has a file.
  std::string file_and_line() const;
  /// Tells whether the range lies in a file that messages may not quote.
  bool is_secret() const { return file && file->secret(); }
};

/// Throws for a file that starts with the byte-order mark of UTF-16.
void refuse_utf16(const SourceFile& file);
/// `refuse_cr_line_ends` throws for a file whose lines end in CR alone, which would pass for one line or one comment.
void refuse_cr_line_ends(const SourceFile& file);

}  // namespace inlay
