#include "base/wide_text.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "base/strings.h"

namespace inlay {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view name;
  const char* name_in_iconv;
  /// The byte-order mark is one unit long, and has 0xFF for its lowest byte.
  std::string_view mark;

  /// Says whether `bytes` start with the mark, or with four units of ASCII text.
  bool starts(std::string_view bytes) const {
    if (bytes.starts_with(mark)) return true;
    for (size_t at = 0; at < 4 * mark.size(); ++at) {
      if (at == bytes.size()) return false;
      const char c = bytes[at];
      if (mark[at % mark.size()] == '\xFF' ? !is_space(c) && (c < ' ' || c > '~') : c != '\0') return false;
    }
    return true;
  }
};

/// UTF-32 comes first, since one of its marks starts with one of UTF-16's.
constexpr WideEncoding kWideEncodings[] = {
    {"UTF-32", "UTF-32LE", "\xFF\xFE\0\0"sv},
    {"UTF-32", "UTF-32BE", "\0\0\xFE\xFF"sv},
    {"UTF-16", "UTF-16LE", "\xFF\xFE"},
    {"UTF-16", "UTF-16BE", "\xFE\xFF"},
};

const WideEncoding* wide_encoding_of(std::string_view bytes) {
  const auto* found = std::ranges::find_if(kWideEncodings, [&](const WideEncoding& one) { return one.starts(bytes); });
  return found == std::end(kWideEncodings) ? nullptr : found;
}

}  // namespace

Transcoded transcode(std::string bytes, const char* from, const char* to) {
  // No character takes more than twice its bytes in the other encoding.
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv_t converter = ::iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw_errno("cannot load a library", from, "install the C library's gconv modules");
  ::iconv(converter, &in, &unread, &out, &room);
  ::iconv_close(converter);
  text.resize(text.size() - room);
  return {std::move(text), unread == 0};
}

std::optional<WideText> as_wide_text(std::string_view bytes) {
  const WideEncoding* encoding = wide_encoding_of(bytes);
  if (encoding == nullptr) return std::nullopt;
  if (bytes.starts_with(encoding->mark)) bytes.remove_prefix(encoding->mark.size());
  return WideText{encoding->name, transcode(std::string(bytes), encoding->name_in_iconv, "UTF-8//IGNORE").text};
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
