#include "jinja/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "jinja/text.h"

namespace inlay::jinja {
namespace {

constexpr size_t kMostTokens = 1'000'000;
constexpr size_t kNowhere = std::string_view::npos;

/// The code point of `digits` digits at the start of `rest`, which loses them.
char32_t take_code_point(std::string_view& rest, size_t digits, int base) {
  uint32_t number = 0;
  const std::string_view field = rest.substr(0, digits);
  const auto size =
      static_cast<size_t>(std::from_chars(field.data(), field.data() + field.size(), number, base).ptr - field.data());
  if ((base == 16 && size != digits) || number > 0x10FFFF) {
    throw Error({.summary = "a string has a malformed escape", .hint = "write \\\\ for a backslash"});
  }
  rest.remove_prefix(size);
  return number;
}

class Lexer {
 public:
  explicit Lexer(Template& source) : source_(source), syntax_(source.syntax), text_(source.text) {
    openers_ = {{{Opening::kPrint, syntax_.variable_start},
                 {Opening::kTag, syntax_.block_start},
                 {Opening::kComment, syntax_.comment_start},
                 {Opening::kLineStatement, syntax_.line_statement_prefix},
                 {Opening::kLineComment, syntax_.line_comment_prefix}}};
    for (Opener& opener : openers_) opener.at = find(opener);
  }

  std::vector<JinjaToken> run() && {
    while (const Opener* opener = next_opener()) open(*opener);
    add_text(text_.substr(at_));
    at_ = text_.size();
    add(JinjaToken::Kind::kEnd, 0);
    return std::move(tokens_);
  }

 private:
  enum class Opening { kPrint, kTag, kComment, kLineStatement, kLineComment };

  struct Opener {
    Opening opening;
    std::string_view text;
    /// This is where the opener occurs next.
    size_t at = 0;
  };

  std::string_view rest() const { return text_.substr(at_); }

  [[noreturn]] void fail(Literal summary, size_t begin, size_t size, Literal hint) const {
    throw Error({.summary = summary, .where = source_.range(begin, begin + size), .hint = hint});
  }

  /// `starts_line` says whether only blanks stand between the start of the line and `position`.
  bool starts_line(size_t position) const {
    const std::string_view before = trim_end(text_.substr(0, position), " \t\v\f");
    return before.empty() || before.ends_with('\n');
  }

  size_t find(const Opener& opener) const {
    if (opener.text.empty()) return kNowhere;
    size_t at = text_.find(opener.text, at_);
    while (opener.opening == Opening::kLineStatement && at != kNowhere && !starts_line(at)) {
      at = text_.find(opener.text, std::min(text_.find('\n', at), text_.size()) + 1);
    }
    return at;
  }

  const Opener* next_opener() {
    const Opener* best = nullptr;
    for (Opener& opener : openers_) {
      if (opener.at < at_) opener.at = find(opener);
      if (opener.at == kNowhere) continue;
      if (best == nullptr || opener.at < best->at ||
          (opener.at == best->at && opener.text.size() > best->text.size())) {
        best = &opener;
      }
    }
    return best;
  }

  void add(JinjaToken::Kind kind, size_t size) { add(kind, size, text_.substr(at_, size)); }

  void add(JinjaToken::Kind kind, size_t size, std::string_view meaning) {
    if (tokens_.size() == kMostTokens) {
      refuse_past_limit("a template is too long", kMostTokens, "names, values and symbols", source_.range(at_, at_));
    }
    tokens_.push_back({kind, meaning, static_cast<uint32_t>(at_), static_cast<uint32_t>(at_ + size)});
    at_ += size;
  }

  std::string_view with_newlines(std::string_view text) {
    return syntax_.newline == "\n" ? text : source_.keep(replace_all(text, "\n", syntax_.newline));
  }

  void add_text(std::string_view text) {
    if (!text.empty()) add(JinjaToken::Kind::kText, text.size(), with_newlines(text));
  }

  /// Adds the text up to the opener at `position`, less what that strips. Gives the opener's size with its sign.
  size_t add_text_before(size_t position, const Opener& opener) {
    std::string_view text = text_.substr(at_, position - at_);
    const std::string_view sign = text_.substr(position + opener.text.size(), 1);
    const bool by_line = opener.opening == Opening::kLineStatement || opener.opening == Opening::kLineComment;
    const bool may_lstrip = syntax_.lstrip_blocks && sign != "+" && opener.opening != Opening::kPrint;
    if (sign == "-") {
      text = stripped(text, Side::kRight);
    } else if (by_line || (may_lstrip && starts_line(position))) {
      text = trim_end(text, " \t\v\f");
    }
    add_text(text);
    at_ = position;
    return opener.text.size() + (sign == "-" || sign == "+" ? 1 : 0);
  }

  void open(const Opener& opener) {
    const size_t size = add_text_before(opener.at, opener);
    if (opener.opening == Opening::kComment) return skip_comment(size);
    if (opener.opening == Opening::kLineComment) {
      at_ = std::min(text_.find('\n', at_ + size), text_.size());
      return;
    }
    if (opener.opening == Opening::kTag && read_raw(opener, size)) return;
    const size_t begin = at_;
    add(opener.opening == Opening::kPrint ? JinjaToken::Kind::kPrintBegin : JinjaToken::Kind::kTagBegin, size);
    brackets_.clear();
    while (!brackets_.empty() || !close(opener.opening)) {
      if (at_ == text_.size())
        fail("this is never closed", begin, size, "put text that only looks like Jinja inside {% raw %}");
      read_token(opener.opening);
    }
  }

  /// What follows a closer with this sign is dropped.
  void strip_after(char sign, bool trims) {
    if (sign == '-') {
      at_ = text_.size() - stripped(rest(), Side::kLeft).size();
    } else if (sign != '+' && trims && rest().starts_with('\n')) {
      ++at_;
    }
  }

  /// The size of `closer` and its sign at the start of `text`; 0 if it is not there.
  static size_t closer_size(std::string_view text, std::string_view closer, std::string_view signs) {
    if (!text.empty() && signs.find(text[0]) != kNowhere && text.substr(1).starts_with(closer))
      return closer.size() + 1;
    return text.starts_with(closer) ? closer.size() : 0;
  }

  bool close(Opening opening) {
    if (opening == Opening::kLineStatement) {
      const std::string_view blank = rest().substr(0, rest().find_first_not_of(kWhitespace));
      const size_t newline = blank.rfind('\n');
      if (blank.size() < rest().size() && newline == kNowhere) return false;
      add(JinjaToken::Kind::kTagEnd, blank.size() == rest().size() ? blank.size() : newline + 1);
      return true;
    }
    const bool tag = opening == Opening::kTag;
    const std::string_view closer = tag ? syntax_.block_end : syntax_.variable_end;
    const size_t size = closer_size(rest(), closer, tag ? "+-" : "-");
    if (size == 0) return false;
    const char sign = size > closer.size() ? text_[at_] : '\0';
    add(tag ? JinjaToken::Kind::kTagEnd : JinjaToken::Kind::kPrintEnd, size);
    strip_after(sign, tag && syntax_.trim_blocks);
    return true;
  }

  void skip_comment(size_t opener_size) {
    const size_t end = text_.find(syntax_.comment_end, at_ + opener_size);
    if (end == kNowhere) {
      fail("this comment is never closed", at_, opener_size,
           "put text that only looks like Jinja, such as ${#list[@]}, inside {% raw %}");
    }
    const char sign = end > at_ + opener_size ? text_[end - 1] : '\0';
    at_ = end + syntax_.comment_end.size();
    strip_after(sign, syntax_.trim_blocks);
  }

  /// `end_of_lone_word` says where a tag ends whose inside starts at `position` and is only `word`.
  size_t end_of_lone_word(size_t position, std::string_view word) const {
    std::string_view inside = trim_start(text_.substr(position));
    if (!inside.starts_with(word)) return kNowhere;
    inside = trim_start(inside.substr(word.size()));
    const size_t size = closer_size(inside, syntax_.block_end, "+-");
    return size == 0 ? kNowhere : text_.size() - inside.size() + size;
  }

  void leave_tag(size_t end, bool trims) {
    at_ = end;
    strip_after(text_[end - syntax_.block_end.size() - 1], trims);
  }

  bool read_raw(const Opener& tag, size_t size) {
    const size_t begin = at_;
    const size_t content = end_of_lone_word(at_ + size, "raw");
    if (content == kNowhere) return false;
    leave_tag(content, false);
    for (size_t at = text_.find(tag.text, at_); at != kNowhere; at = text_.find(tag.text, at + 1)) {
      const std::string_view sign = text_.substr(at + tag.text.size(), 1);
      const size_t end = end_of_lone_word(at + tag.text.size() + (sign == "-" || sign == "+" ? 1 : 0), "endraw");
      if (end == kNowhere) continue;
      add_text_before(at, tag);
      leave_tag(end, syntax_.trim_blocks);
      return true;
    }
    fail("this raw block has no endraw", begin, content - begin, "add {% endraw %}");
  }

  void read_token(Opening opening) {
    const formats::CodePoint first = formats::first_code_point(rest());
    if (is_python_space(first.value)) {
      at_ += first.size;
    } else if (is_digit(text_[at_])) {
      read_number();
    } else if (first.value == '_' || formats::is_identifier_start(first.value)) {
      read_name();
    } else if (first.value == '\'' || first.value == '"') {
      read_string(opening);
    } else {
      read_symbol(first.size);
    }
  }

  void read_name() {
    size_t size = 0;
    while (size < rest().size()) {
      const formats::CodePoint next = formats::first_code_point(rest().substr(size));
      if (!formats::is_identifier_continue(next.value)) break;
      size += next.size;
    }
    add(JinjaToken::Kind::kName, size);
  }

  char peek(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }

  size_t past_digits(size_t position) const {
    while (is_digit(peek(position)) || (peek(position) == '_' && is_digit(peek(position + 1)))) ++position;
    return position;
  }

  void read_number() {
    if (peek(at_) == '0' && std::string_view("xXoObB").find(peek(at_ + 1)) != kNowhere) {
      return add(JinjaToken::Kind::kInteger,
                 std::min(rest().find_first_not_of("0123456789abcdefABCDEF_", 2), rest().size()));
    }
    const size_t whole = past_digits(at_);
    size_t end = whole;
    // After a dot, as in `list.0.1`, a number is an index.
    if (at_ == 0 || text_[at_ - 1] != '.') {
      if (peek(end) == '.' && is_digit(peek(end + 1))) end = past_digits(end + 1);
      const size_t exponent = end + (peek(end + 1) == '+' || peek(end + 1) == '-' ? 2 : 1);
      if ((peek(end) == 'e' || peek(end) == 'E') && is_digit(peek(exponent))) end = past_digits(exponent);
    }
    if (end == whole && peek(at_) == '0' && !trim_start(rest().substr(0, end - at_), "0_").empty()) {
      fail("a number cannot start with 0", at_, end - at_, "write a file mode as a string, such as '0644'");
    }
    add(end == whole ? JinjaToken::Kind::kInteger : JinjaToken::Kind::kFloat, end - at_);
  }

  void read_string(Opening opening) {
    size_t end = at_ + 1;
    while (end < text_.size() && text_[end] != text_[at_]) end += text_[end] == '\\' ? 2 : 1;
    if (end >= text_.size()) fail("this string is never closed", at_, 1, "add the closing quote");
    std::string_view content = with_newlines(text_.substr(at_ + 1, end - at_ - 1));
    const bool literal = source_.use == Template::Use::kValue && opening == Opening::kPrint;
    try {
      if (!literal && content.find('\\') != kNowhere) content = source_.keep(unescaped(content));
    } catch (Error& error) {
      error.locate(source_.range(at_, end + 1));
      throw;
    }
    add(JinjaToken::Kind::kString, end + 1 - at_, content);
  }

  void read_symbol(size_t character_size) {
    for (const std::string_view pair : {"**", "//", "==", "!=", "<=", ">="}) {
      if (rest().starts_with(pair)) return add(JinjaToken::Kind::kSymbol, 2);
    }
    const char symbol = text_[at_];
    if (const size_t opens = std::string_view("([{").find(symbol); opens != kNowhere) {
      brackets_ += ")]}"[opens];
    } else if (std::string_view(")]}").find(symbol) != kNowhere) {
      if (!brackets_.ends_with(symbol))
        fail("this bracket does not match the open one", at_, 1,
             "close the brackets in the order in which they were opened");
      brackets_.pop_back();
    } else if (std::string_view("+-*/%~<>=.:|,;").find(symbol) == kNowhere) {
      fail("this character cannot stand in an expression", at_, character_size,
           "put text that only looks like Jinja inside {% raw %}");
    }
    add(JinjaToken::Kind::kSymbol, 1);
  }

  Template& source_;
  const Syntax& syntax_;
  std::string_view text_;
  size_t at_ = 0;
  std::array<Opener, 5> openers_;
  /// The closers that are awaited.
  std::string brackets_;
  std::vector<JinjaToken> tokens_;
};

}  // namespace

std::vector<JinjaToken> tokenize(Template& source) { return Lexer(source).run(); }

std::string unescaped(std::string_view content) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  std::string text;
  for (size_t at = content.find('\\'); at != kNowhere && at + 1 < content.size(); at = content.find('\\')) {
    text += content.substr(0, at);
    const char letter = content[at + 1];
    const bool octal = letter >= '0' && letter <= '7';
    content.remove_prefix(at + (octal ? 1 : 2));
    if (octal) {
      formats::append_utf8(text, take_code_point(content, 3, 8));
    } else if (const size_t wide = std::string_view("xuU").find(letter); wide != kNowhere) {
      formats::append_utf8(text, take_code_point(content, size_t{2} << wide, 16));
    } else if (const size_t simple = kLetters.find(letter); simple != kNowhere) {
      text += kMeanings[simple];
    } else if (letter != '\n') {
      text.append({'\\', letter});
    }
  }
  return text.append(content);
}

}  // namespace inlay::jinja
