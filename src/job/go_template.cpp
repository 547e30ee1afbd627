#include "job/go_template.h"

#include <algorithm>

#include "base/strings.h"

namespace inlay::job::go {
namespace {

bool in_word(char c) { return is_alphanumeric_or(c, "_.$"); }

/// The size of the quoted text at the start of `rest`; nothing when it is not closed.
size_t quoted_size(std::string_view rest) {
  const char quote = rest.front();
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == quote) return i + 1;
    if (rest[i] == '\\' && quote != '`') ++i;
  }
  return std::string::npos;
}

size_t size_while(std::string_view rest, bool (*holds)(char)) {
  return static_cast<size_t>(std::ranges::find_if_not(rest, holds) - rest.begin());
}

Token token_in_action(std::string_view rest, std::string_view right) {
  if (rest.starts_with(right)) return {Token::Kind::kClose, rest.substr(0, right.size())};
  if (const size_t spaces = size_while(rest, is_space); spaces > 0) {
    const bool trims = rest.substr(spaces).starts_with('-') && rest.substr(spaces + 1).starts_with(right);
    return trims ? Token{Token::Kind::kClose, rest.substr(0, spaces + 1 + right.size())}
                 : Token{Token::Kind::kSpace, rest.substr(0, spaces)};
  }
  if (rest.starts_with("/*")) {
    const size_t end = rest.find("*/", 2);
    return {Token::Kind::kComment, end == std::string::npos ? rest : rest.substr(0, end + 2)};
  }
  if (rest.front() == '"' || rest.front() == '`' || rest.front() == '\'') {
    const size_t size = quoted_size(rest);
    return {size == std::string::npos || rest.front() == '\'' ? Token::Kind::kOther : Token::Kind::kString,
            rest.substr(0, size)};
  }
  if (in_word(rest.front())) return {Token::Kind::kWord, rest.substr(0, size_while(rest, in_word))};
  return {Token::Kind::kOther, rest.substr(0, 1)};
}

Token token_in_text(std::string_view rest, std::string_view left) {
  if (!rest.starts_with(left)) return {Token::Kind::kText, rest.substr(0, rest.find(left))};
  const std::string_view after = rest.substr(left.size());
  const bool trims = after.size() > 1 && after[0] == '-' && is_space(after[1]);
  return {Token::Kind::kOpen, rest.substr(0, left.size() + (trims ? 2 : 0))};
}

}  // namespace

std::vector<Token> scan(std::string_view source, const Delimiters& delimiters) {
  std::vector<Token> tokens;
  bool in_action = false;
  while (!source.empty()) {
    const Token token = in_action ? token_in_action(source, delimiters.right) : token_in_text(source, delimiters.left);
    in_action = token.kind != Token::Kind::kText && token.kind != Token::Kind::kClose;
    source.remove_prefix(token.text.size());
    tokens.push_back(token);
  }
  return tokens;
}

}  // namespace inlay::job::go
