#pragma once
#include <algorithm>
#include <initializer_list>

#include "jinja/lexer.h"

namespace inlay::jinja {

/// Fills the `body` and `blocks` of `source`.
void parse_statements(Template& source, std::vector<JinjaToken> tokens);

/// The grammar of expressions, and the cursor that the grammar of statements shares.
class ExpressionParser {
 public:
  ExpressionParser(Template& source, std::vector<JinjaToken> tokens) : source_(source), tokens_(std::move(tokens)) {}

 protected:
  /// Whether `a if b else c` is read, or `if` is left for the statement.
  enum class Inline { kWithIf, kWithoutIf };

  /// One level of brackets or blocks.
  class Level {
   public:
    explicit Level(ExpressionParser& parser);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --parser_.depth_; }

   private:
    ExpressionParser& parser_;
  };

  const JinjaToken& peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  const JinjaToken& take();
  /// `at` says whether a token is this name or symbol.
  bool at(std::string_view word, size_t ahead = 0) const;
  bool skip(std::string_view word);
  void expect(std::string_view word);
  const JinjaToken& expect(JinjaToken::Kind kind, std::string_view described);
  std::string_view expect_name() { return expect(JinjaToken::Kind::kName, "a name").text; }
  [[noreturn]] void throw_unexpected(std::string_view wanted) const;
  /// `since` gives the place from `begin` to the end of the last token taken, and never less than that token.
  Place since(uint32_t begin) const {
    return {&source_, std::min(begin, tokens_[next_ - 1].begin), tokens_[next_ - 1].end};
  }

  const Expression* expression(Inline mode = Inline::kWithIf);
  /// `expressions` reads one expression, or a tuple of several without brackets.
  const Expression* expressions(Inline mode = Inline::kWithIf);
  /// `filter` starts after the `|`.
  const Expression* filter(const Expression* subject);
  const Expression* filter_named(std::string_view name, const Expression* subject);
  Expression* node(Expression::Kind kind, uint32_t begin, std::vector<const Expression*> operands = {});
  const Expression* name();
  const Expression* attribute(const Expression* subject);

  Template& source_;
  /// Each name that was read, so that a macro can tell whether it uses `varargs`.
  std::vector<std::string_view> names_;

 private:
  const Expression* logical(Expression::Kind kind);
  const Expression* negation();
  const Expression* comparison();
  std::optional<Expression::Comparison> take_comparison();
  const Expression* arithmetic(size_t precedence);
  const Expression* concatenation();
  const Expression* signed_operand();
  const Expression* filtered(const Expression* subject);
  const Expression* test(const Expression* subject);
  const Expression* postfixed(const Expression* subject);
  const Expression* subscript(const Expression* subject);
  const Expression* call(const Expression* callee);
  const Expression* primary();
  const Expression* literal(Object value, uint32_t begin);
  const Expression* string();
  const Expression* number();
  const Expression* collection(Expression::Kind kind, std::string_view closer);
  std::string_view dotted_name();
  void read_arguments(Expression& call);
  Argument argument();

  std::vector<JinjaToken> tokens_;
  size_t next_ = 0;
  size_t depth_ = 0;
};

}  // namespace inlay::jinja
