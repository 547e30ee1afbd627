#include "gotpl/scanner.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/unicode.h"

namespace inlay::gotpl {
namespace {

/// Go does not count a form feed or a vertical tab.
constexpr std::string_view kSpaces = " \t\r\n";

/// The size of the quoted text at the start of `rest`; `npos` when it is not closed.
size_t quoted_size(std::string_view rest) {
  const char quote = rest.front();
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == quote) return i + 1;
    if (rest[i] == '\\' && quote != '`') ++i;
  }
  return std::string::npos;
}

bool starts_number(std::string_view rest) {
  if (rest.starts_with('-') || rest.starts_with('+')) rest.remove_prefix(1);
  if (rest.starts_with('.')) rest.remove_prefix(1);
  return !rest.empty() && is_digit(rest.front());
}

bool is_word_character(char32_t c) {
  if (c >= 0x80) return formats::general_category(c).front() == 'L' || formats::general_category(c) == "Nd";
  const auto ascii = static_cast<char>(c);
  return is_letter(ascii) || is_digit(ascii) || c == '_' || c == '.' || c == '$';
}

size_t word_size(std::string_view rest, std::string_view right) {
  const bool is_number = starts_number(rest);
  size_t size = is_number ? 1 : 0;
  while (size < rest.size() && !rest.substr(size).starts_with(right)) {
    const formats::CodePoint next = formats::first_code_point(rest.substr(size));
    const bool signs_exponent = is_number && (next.value == '-' || next.value == '+') &&
                                std::string_view("eEpP").find(rest[size - 1]) != std::string_view::npos;
    if (!signs_exponent && !is_word_character(next.value)) break;
    size += next.size;
  }
  return size;
}

Lexeme lexeme_in_action(std::string_view rest, std::string_view right) {
  using enum Lexeme::Kind;
  if (rest.starts_with(right)) return {kClose, rest.substr(0, right.size())};
  if (const size_t spaces = std::min(rest.find_first_not_of(kSpaces), rest.size()); spaces > 0) {
    const bool trims = rest.substr(spaces).starts_with('-') && rest.substr(spaces + 1).starts_with(right);
    return trims ? Lexeme{kClose, rest.substr(0, spaces + 1 + right.size())} : Lexeme{kSpace, rest.substr(0, spaces)};
  }
  if (rest.starts_with("/*")) {
    const size_t end = rest.find("*/", 2);
    return {kComment, end == std::string::npos ? rest : rest.substr(0, end + 2)};
  }
  if (rest.front() == '"' || rest.front() == '`' || rest.front() == '\'') {
    const size_t size = quoted_size(rest);
    return {size == std::string::npos || rest.front() == '\'' ? kOther : kString, rest.substr(0, size)};
  }
  const size_t size = word_size(rest, right);
  return size > 0 ? Lexeme{kWord, rest.substr(0, size)}
                  : Lexeme{kOther, rest.substr(0, formats::first_code_point(rest).size)};
}

Lexeme lexeme_in_text(std::string_view rest, std::string_view left) {
  if (!rest.starts_with(left)) return {Lexeme::Kind::kText, rest.substr(0, rest.find(left))};
  const std::string_view after = rest.substr(left.size());
  const bool trims = after.size() > 1 && after[0] == '-' && kSpaces.find(after[1]) != std::string_view::npos;
  return {Lexeme::Kind::kOpen, rest.substr(0, left.size() + (trims ? 2 : 0))};
}

}  // namespace

std::optional<Lexeme> TemplateScanner::next() {
  if (rest_.empty()) return std::nullopt;
  const Lexeme lexeme =
      in_action_ ? lexeme_in_action(rest_, delimiters_.right) : lexeme_in_text(rest_, delimiters_.left);
  in_action_ = lexeme.kind != Lexeme::Kind::kText && lexeme.kind != Lexeme::Kind::kClose;
  rest_.remove_prefix(lexeme.text.size());
  return lexeme;
}

std::vector<Lexeme> scan(std::string_view source, const Delimiters& delimiters) {
  std::vector<Lexeme> lexemes;
  TemplateScanner scanner(source, delimiters);
  while (const std::optional<Lexeme> lexeme = scanner.next()) lexemes.push_back(*lexeme);
  return lexemes;
}

}  // namespace inlay::gotpl
