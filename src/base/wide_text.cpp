#include "base/wide_text.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"

namespace inlay {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view name;
  /// It is one unit long.
  std::string_view mark;
  /// The place of the lowest byte in a unit.
  size_t low_byte;

  /// `?` for a unit that is not ASCII text.
  char character(std::string_view unit) const {
    const char c = unit[low_byte];
    const bool is_text = is_space(c) || (c >= ' ' && c <= '~');
    return is_text && static_cast<size_t>(std::ranges::count(unit, '\0')) == unit.size() - 1 ? c : '?';
  }

  std::string ascii(std::string_view bytes) const {
    std::string text;
    for (size_t at = 0; at + mark.size() <= bytes.size(); at += mark.size()) {
      text += character(bytes.substr(at, mark.size()));
    }
    return text;
  }
};

/// UTF-32 comes first, since one of its marks starts with one of UTF-16's.
constexpr WideEncoding kWideEncodings[] = {
    {"UTF-32", "\xFF\xFE\0\0"sv, 0},
    {"UTF-32", "\0\0\xFE\xFF"sv, 3},
    {"UTF-16", "\xFF\xFE", 0},
    {"UTF-16", "\xFE\xFF", 1},
};

const WideEncoding* wide_encoding_of(std::string_view bytes) {
  constexpr size_t kTellingUnits = 4;
  for (const WideEncoding& encoding : kWideEncodings) {
    const std::string start = encoding.ascii(bytes.substr(0, kTellingUnits * encoding.mark.size()));
    if (bytes.starts_with(encoding.mark) || (start.size() == kTellingUnits && start.find('?') == std::string::npos)) {
      return &encoding;
    }
  }
  return nullptr;
}

}  // namespace

std::optional<WideText> as_wide_text(std::string_view bytes) {
  const WideEncoding* encoding = wide_encoding_of(bytes);
  if (encoding == nullptr) return std::nullopt;
  if (bytes.starts_with(encoding->mark)) bytes.remove_prefix(encoding->mark.size());
  return WideText{encoding->name, encoding->ascii(bytes)};
}

void refuse_wide_text(std::string_view bytes, std::string_view name) {
  const WideEncoding* encoding = wide_encoding_of(bytes);
  if (encoding == nullptr) return;
  throw Error({.summary = encoding->name == "UTF-16" ? Literal("this file is UTF-16") : "this file is UTF-32",
               .detail = std::string(name),
               .hint = "save it as UTF-8",
               .cause = Cause::kUnavailable});
}

}  // namespace inlay
