#pragma once
#include <optional>
#include <string>
#include <string_view>

/// Text that was saved as UTF-16 or UTF-32, as Windows PowerShell's `>` does. inlay reads neither, but must tell such a
/// file from binary data, in order to name the cause.
namespace inlay {

struct Transcoded {
  std::string text;
  /// This is false if the conversion stopped at bytes that are not valid.
  bool is_whole;
};

/// Converts from UTF-16 or UTF-32 to UTF-8, or from UTF-8 to UTF-16. `from` and `to` are iconv's names.
Transcoded transcode(std::string bytes, const char* from, const char* to);

struct WideText {
  /// `UTF-16` or `UTF-32`.
  std::string_view encoding;
  /// This is the text in UTF-8, less what is not valid. It serves to recognise a format, never as the content.
  std::string text;
};

/// `as_wide_text` gives nothing unless `bytes` start with such a byte-order mark, or with ASCII text in units of two or
/// four bytes.
std::optional<WideText> as_wide_text(std::string_view bytes);

/// Throws an error that names the encoding if `bytes` are such text. `name` is what the error calls them.
void refuse_wide_text(std::string_view bytes, std::string_view name);

}  // namespace inlay
