#include "formats/hcl1/scanner.h"

#include <charconv>

#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"

namespace inlay::formats::hcl1 {

bool TokenReader::take(char c) {
  if (at_end() || peek() != c) return false;
  ++offset_;
  return true;
}

void TokenReader::skip_blanks() { offset_ = text_.size() - trim_start(rest(), " \t\r\n").size(); }

void TokenReader::skip_digits() {
  while (is_digit(peek())) ++offset_;
}

std::string_view TokenReader::word() {
  const size_t begin = offset_;
  while (starts_word(peek()) || is_digit(peek()) || peek() == '-' || peek() == '.') ++offset_;
  return text_.substr(begin, offset_ - begin);
}

bool TokenReader::at_number() const {
  return is_digit(peek()) || ((peek() == '-' || peek() == '.') && is_digit(peek(1)));
}

Term TokenReader::number() {
  const size_t begin = offset_;
  Term::Kind kind = Term::Kind::kInteger;
  take('-');
  if (peek() == '0' && (peek(1) == 'x' || peek(1) == 'X')) {
    offset_ = std::min(text_.find_first_not_of("0123456789abcdefABCDEF", offset_ + 2), text_.size());
    if (text_[offset_ - 1] == 'x' || text_[offset_ - 1] == 'X')
      fail(begin, "a hexadecimal number has no digits", "write it like 0x1F, or put it in quotes");
  } else {
    skip_digits();
    if (take('.')) {
      kind = Term::Kind::kFloat;
      skip_digits();
    }
    if (take('e') || take('E')) {
      kind = Term::Kind::kFloat;
      if (!take('-')) take('+');
      skip_digits();
    }
  }
  return {.kind = kind, .text = std::string(text_.substr(begin, offset_ - begin)), .where = from(begin)};
}

std::string TokenReader::string(Interpolations interpolations) {
  const size_t begin = offset_;
  std::string decoded;
  for (skip(1); !take('"');) {
    if (at_end() || peek() == '\n')
      fail(begin, "this string is not closed on its line", "add the closing quote, and write a line end as \\n");
    if (peek() == '\\') {
      escape(decoded);
    } else if (interpolations == Interpolations::kKept && rest().starts_with("${")) {
      decoded += replace_all(interpolation(), "\r\n", "\n");
    } else {
      decoded += text_[offset_++];
    }
  }
  return decoded;
}

/// `${ }` is plain text in which quotes and line ends may stand, and escapes are checked but stay as they are.
std::string_view TokenReader::interpolation() {
  const size_t begin = offset_;
  std::string unused;
  skip(2);
  for (size_t open = 1; open > 0;) {
    if (at_end()) fail(begin, "this ${ is never closed", "write a lone ${ as \\x24{");
    if (peek() == '\\') {
      escape(unused);
      continue;
    }
    if (peek() == '{') ++open;
    if (peek() == '}') --open;
    skip(1);
  }
  return text_.substr(begin, offset_ - begin);
}

void TokenReader::escape(std::string& decoded) {
  static constexpr std::string_view kLetters = "abfnrtv\\\"";
  static constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\\"";
  const size_t begin = offset_;
  const char letter = peek(1);
  if (const size_t index = kLetters.find(letter); index != std::string_view::npos) {
    decoded += kMeanings[index];
    offset_ += 2;
    return;
  }
  const bool octal = is_digit(letter);
  const bool is_byte = octal || letter == 'x';
  const size_t first = begin + (octal ? 1 : 2);
  const size_t last = begin + (is_byte ? 4 : letter == 'u' ? 6 : 10);
  uint32_t code = 0;
  const bool spelled =
      (is_byte || letter == 'u' || letter == 'U') && last <= text_.size() &&
      std::from_chars(text_.data() + first, text_.data() + last, code, octal ? 8 : 16).ptr == text_.data() + last;
  if (!spelled || code > (is_byte ? 0xFFU : 0x10FFFFU) || (code >= 0xD800 && code <= 0xDFFF)) {
    fail(begin, "Nomad does not know this escape",
         "write a backslash as \\\\, a slash as /, and any other character as itself");
  }
  if (is_byte) {
    decoded += static_cast<char>(code);
  } else {
    append_utf8(decoded, code);
  }
  offset_ = last;
}

void TokenReader::fail(size_t at, Literal summary, Literal hint) const {
  throw Error({.summary = summary, .where = Range::of(source_, at, std::min(at + 1, text_.size())), .hint = hint});
}

void TokenReader::count_item(size_t depth) {
  items_.add(source_, offset_);
  if (depth > limits::kNesting) refuse_past_limit("nested too deeply", limits::kNesting, "levels", from(offset_));
}

}  // namespace inlay::formats::hcl1
