#pragma once
#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/limits.h"
#include "base/source.h"
#include "hcl/syntax.h"

namespace inlay::hcl {

/// Whether a line end is a token, as in a body, or white space, as inside brackets.
enum class Newlines { kMatter, kIgnored };

/// The parser's place in a source. Templates and expressions nest, so there is no token list: each asks for what it
/// expects.
class Scanner {
 public:
  /// One level of nesting, with its rule for line ends.
  class Level {
   public:
    Level(Scanner& scanner, Newlines newlines);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level();

   private:
    Scanner& scanner_;
    Newlines outer_;
  };

  explicit Scanner(SourcePtr source);

  // These see every byte.
  std::string_view rest() const { return text_.substr(at_); }
  size_t offset() const { return at_; }
  void advance(size_t bytes) { end_of_token_ = at_ += bytes; }

  // These first skip white space and comments.
  /// The start of the next token.
  size_t next();
  bool at_end() { return next() == text_.size(); }
  bool sees(std::string_view token);
  bool take(std::string_view token);
  void expect(std::string_view token, Literal summary, Literal hint);
  /// The result of `peek_identifier` is empty if the next token is no identifier.
  std::string_view peek_identifier();
  std::string_view take_identifier();
  bool take_keyword(std::string_view keyword);
  /// Takes all line ends that come next; false if there were none.
  bool take_newlines();

  /// Call it for each thing that goes into the tree.
  void count_item() { items_.add(source_, at_); }
  Newlines newlines() const { return newlines_; }
  /// `since` gives the range from `begin` to the end of the last token taken.
  Range since(size_t begin) const { return Range::of(source_, begin, std::max(begin, end_of_token_)); }
  Range span(size_t begin, size_t length) const { return Range::of(source_, begin, begin + length); }
  /// Throws at the next token.
  [[noreturn]] void fail(Literal summary, Literal hint);

 private:
  void skip_line_comment();

  SourcePtr source_;
  std::string_view text_;
  size_t at_ = 0;
  size_t end_of_token_ = 0;
  size_t depth_ = 0;
  ItemCount items_;
  Newlines newlines_ = Newlines::kMatter;
};

/// The length of the identifier that `text` starts with, or 0.
size_t identifier_length(std::string_view text);

// What the parsers of bodies, expressions and templates ask of each other.

ExprPtr read_expression(Scanner& scanner);

/// Reads `k, v in collection`, which follows the word `for`.
For read_loop_header(Scanner& scanner);

/// The scanner stands at the `"`, at the `<<`, or at the start of a template file.
ExprPtr read_quoted(Scanner& scanner);
ExprPtr read_heredoc(Scanner& scanner);
ExprPtr read_bare_template(Scanner& scanner);

/// `static_steps` says how many of the first steps have constant keys.
size_t static_steps(const Traversal& traversal);

template <typename Node>
ExprPtr make_expr(Node node, Range where) {
  return std::make_unique<Expr>(Expr{std::move(node), std::move(where)});
}

/// `concealed` gives the same place in a copy of its file that messages do not quote.
inline Range concealed(const Range& where) {
  if (!where) return where;
  return Range::of(make_source(where.file->name(), where.file->bytes(), Secrecy::kSecret), where.begin, where.end);
}

inline void conceal(Error& error) {
  for (Diagnostic& diagnostic : error.diagnostics()) diagnostic.where = concealed(diagnostic.where);
}

}  // namespace inlay::hcl
