#include "hcl/scanner.h"

#include <utility>

#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"

namespace inlay::hcl {
namespace {

void check_encoding(const SourcePtr& source) {
  if (formats::is_utf8(source->text())) return;
  size_t start = 0;
  for (const std::string_view line : split(source->text(), "\n")) {
    if (!formats::is_utf8(line)) break;
    start += line.size() + 1;
  }
  throw Error({.summary = "the text is not UTF-8",
               .detail = fmt::format("see line {} of {}", source->position(start).line, source->name()),
               .hint = "save the file as UTF-8, not as UTF-16 or Latin-1"});
}

}  // namespace

Scanner::Level::Level(Scanner& scanner, Newlines newlines) : scanner_(scanner), outer_(scanner.newlines_) {
  if (scanner.depth_ >= limits::kNesting) {
    refuse_past_limit("the text is nested too deeply", limits::kNesting, "levels", scanner.span(scanner.at_, 0));
  }
  ++scanner.depth_;
  scanner.newlines_ = newlines;
}

Scanner::Level::~Level() {
  --scanner_.depth_;
  scanner_.newlines_ = outer_;
}

Scanner::Scanner(SourcePtr source) : source_(std::move(source)), text_(source_->text()) { check_encoding(source_); }

void Scanner::skip_line_comment() { at_ = std::min(text_.find('\n', at_), text_.size()); }

size_t Scanner::next() {
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == ' ' || c == '\t' || c == '\r' || (c == '\n' && newlines_ == Newlines::kIgnored)) {
      ++at_;
    } else if (c == '#' || (c == '/' && rest().starts_with("//"))) {
      skip_line_comment();
    } else if (c == '/' && rest().starts_with("/*")) {
      const size_t close = text_.find("*/", at_ + 2);
      if (close == std::string_view::npos) {
        throw Error({.summary = "a comment is never closed", .where = span(at_, 2), .hint = "end it with */"});
      }
      at_ = close + 2;
    } else {
      break;
    }
  }
  return at_;
}

bool Scanner::sees(std::string_view token) { return text_.substr(next()).starts_with(token); }

bool Scanner::take(std::string_view token) {
  if (!sees(token)) return false;
  advance(token.size());
  return true;
}

void Scanner::expect(std::string_view token, Literal summary, Literal hint) {
  if (!take(token)) fail(summary, hint);
}

std::string_view Scanner::peek_identifier() {
  const std::string_view ahead = text_.substr(next());
  return ahead.substr(0, identifier_length(ahead));
}

std::string_view Scanner::take_identifier() {
  const std::string_view name = peek_identifier();
  if (!name.empty()) advance(name.size());
  return name;
}

bool Scanner::take_keyword(std::string_view keyword) { return peek_identifier() == keyword && take(keyword); }

bool Scanner::take_newlines() {
  bool found = false;
  for (; sees("\n"); ++at_) found = true;
  return found;
}

void Scanner::fail(Literal summary, Literal hint) {
  const size_t length = at_end() ? 0 : std::max<size_t>(peek_identifier().size(), 1);
  throw Error({.summary = summary,
               .where = span(at_end() ? end_of_token_ : at_, length),
               .detail = at_end() ? "the text ends here" : "",
               .hint = hint});
}

size_t identifier_length(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    const char c = text[length];
    if (is_letter(c) || c == '_' || (length > 0 && (is_digit(c) || c == '-'))) {
      ++length;
      continue;
    }
    if ((c & 0x80) == 0) break;
    const formats::CodePoint point = formats::first_code_point(text.substr(length));
    if (!(length == 0 ? formats::is_identifier_start(point.value) : formats::is_identifier_continue(point.value)))
      break;
    length += point.size;
  }
  return length;
}

}  // namespace inlay::hcl
