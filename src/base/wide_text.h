#pragma once
#include <optional>
#include <string>
#include <string_view>

/// Text that was saved as UTF-16 or UTF-32, as Windows PowerShell's `>` does. inlay reads neither, but must tell such a
/// file from binary data, in order to name the cause.
namespace inlay {

struct WideText {
  /// `UTF-16` or `UTF-32`.
  std::string_view encoding;
  /// Its ASCII characters, with `?` for each other one. It serves to recognise a format, never as the content.
  std::string ascii;
};

/// Nothing unless `bytes` start with such a byte-order mark, or with ASCII text in units of two or four bytes.
std::optional<WideText> as_wide_text(std::string_view bytes);

/// Throws an error that names the encoding if `bytes` are such text. `name` is what the error calls them.
void refuse_wide_text(std::string_view bytes, std::string_view name);

}  // namespace inlay
