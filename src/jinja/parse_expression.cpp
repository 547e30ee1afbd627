#include <algorithm>

#include "base/limits.h"
#include "jinja/parser.h"

namespace inlay::jinja {
namespace {

using Comparison = Expression::Comparison;

struct Infix {
  std::string_view symbol;
  Arithmetic operation;
  size_t precedence;
};

// `~` binds between the first two levels. Unlike Python's, `**` goes from left to right, below the unary signs.
constexpr size_t kSums = 0;
constexpr size_t kProducts = 1;
constexpr size_t kPowers = 2;
constexpr Infix kInfixes[] = {
    {"+", Arithmetic::kAdd, kSums},
    {"-", Arithmetic::kSubtract, kSums},
    {"*", Arithmetic::kMultiply, kProducts},
    {"/", Arithmetic::kDivide, kProducts},
    {"//", Arithmetic::kFloorDivide, kProducts},
    {"%", Arithmetic::kModulo, kProducts},
    {"**", Arithmetic::kPower, kPowers},
};

constexpr std::pair<std::string_view, Comparison> kComparisons[] = {
    {"==", Comparison::kEqual},       {"!=", Comparison::kNotEqual}, {"<", Comparison::kLess},
    {"<=", Comparison::kLessOrEqual}, {">", Comparison::kGreater},   {">=", Comparison::kGreaterOrEqual},
    {"in", Comparison::kIn},
};

std::string described(const JinjaToken& token) {
  switch (token.kind) {
    case JinjaToken::Kind::kEnd: return "the end of the template";
    case JinjaToken::Kind::kString: return "a string";
    case JinjaToken::Kind::kText: return "text";
    case JinjaToken::Kind::kTagEnd: return "the end of the tag";
    default: return fmt::format("`{}`", token.text);
  }
}

}  // namespace

ExpressionParser::Level::Level(ExpressionParser& parser) : parser_(parser) {
  if (parser.depth_ >= limits::kNesting) {
    refuse_past_limit("a template is nested too deeply", limits::kNesting, "levels",
                      parser.source_.range(parser.peek().begin, parser.peek().end));
  }
  ++parser.depth_;
}

const JinjaToken& ExpressionParser::take() {
  const JinjaToken& token = peek();
  if (token.kind != JinjaToken::Kind::kEnd) ++next_;
  return token;
}

bool ExpressionParser::at(std::string_view word, size_t ahead) const {
  const JinjaToken& token = peek(ahead);
  return (token.kind == JinjaToken::Kind::kName || token.kind == JinjaToken::Kind::kSymbol) && token.text == word;
}

bool ExpressionParser::skip(std::string_view word) {
  if (!at(word)) return false;
  take();
  return true;
}

void ExpressionParser::expect(std::string_view word) {
  if (!skip(word)) throw_unexpected(fmt::format("`{}`", word));
}

const JinjaToken& ExpressionParser::expect(JinjaToken::Kind kind, std::string_view described) {
  if (peek().kind != kind) throw_unexpected(described);
  return take();
}

void ExpressionParser::throw_unexpected(std::string_view wanted) const {
  Diagnostic diagnostic{
      .summary = "not valid Jinja",
      .where = source_.range(peek().begin, peek().end),
      .detail = fmt::format("expected {}, found {}", wanted, described(peek())),
      .hint = "look for a missing quote, bracket or operator; put text that is no Jinja inside {% raw %}"};
  if (at(".") && next_ > 0 && tokens_[next_ - 1].kind == JinjaToken::Kind::kPrintBegin) {
    diagnostic.hint = "put a Go template such as {{ .Name }} inside {% raw %} and {% endraw %}";
  }
  throw Error(std::move(diagnostic));
}

Expression* ExpressionParser::node(Expression::Kind kind, uint32_t begin, std::vector<const Expression*> operands) {
  const bool mutates = std::ranges::any_of(operands, &Expression::mutates);
  return &source_.expressions.emplace_back(
      Expression{.kind = kind, .place = since(begin), .operands = std::move(operands), .mutates = mutates});
}

const Expression* ExpressionParser::expression(Inline mode) {
  const Level level(*this);
  const Expression* value = logical(Expression::Kind::kOr);
  while (mode == Inline::kWithIf && skip("if")) {
    std::vector<const Expression*> operands{logical(Expression::Kind::kOr), value};
    if (skip("else")) operands.push_back(expression());
    value = node(Expression::Kind::kConditional, value->place.begin, std::move(operands));
  }
  return value;
}

const Expression* ExpressionParser::expressions(Inline mode) {
  const Expression* first = expression(mode);
  if (!at(",")) return first;
  std::vector<const Expression*> items{first};
  while (skip(",")) {
    if (peek().kind == JinjaToken::Kind::kPrintEnd || peek().kind == JinjaToken::Kind::kTagEnd || at(")") ||
        at("recursive"))
      break;
    items.push_back(expression(mode));
  }
  return node(Expression::Kind::kTuple, first->place.begin, std::move(items));
}

const Expression* ExpressionParser::logical(Expression::Kind kind) {
  const auto operand = [&] { return kind == Expression::Kind::kOr ? logical(Expression::Kind::kAnd) : negation(); };
  const Expression* left = operand();
  while (skip(kind == Expression::Kind::kOr ? "or" : "and")) {
    const Expression* right = operand();
    left = node(kind, left->place.begin, {left, right});
  }
  return left;
}

const Expression* ExpressionParser::negation() {
  if (!at("not")) return comparison();
  const Level level(*this);
  const uint32_t begin = take().begin;
  return node(Expression::Kind::kNot, begin, {negation()});
}

std::optional<Comparison> ExpressionParser::take_comparison() {
  for (const auto& [symbol, meaning] : kComparisons) {
    if (skip(symbol)) return meaning;
  }
  if (!at("not") || !at("in", 1)) return std::nullopt;
  next_ += 2;
  return Comparison::kNotIn;
}

const Expression* ExpressionParser::comparison() {
  const Expression* first = arithmetic(kSums);
  std::vector<const Expression*> operands{first};
  std::vector<Comparison> comparisons;
  while (const std::optional<Comparison> next = take_comparison()) {
    comparisons.push_back(*next);
    operands.push_back(arithmetic(kSums));
  }
  if (comparisons.empty()) return first;
  Expression* chain = node(Expression::Kind::kCompare, first->place.begin, std::move(operands));
  chain->comparisons = std::move(comparisons);
  return chain;
}

const Expression* ExpressionParser::arithmetic(size_t precedence) {
  const auto operand = [&] {
    if (precedence == kSums) return concatenation();
    return precedence == kProducts ? arithmetic(kPowers) : filtered(signed_operand());
  };
  const Expression* left = operand();
  while (true) {
    const Infix* infix = std::ranges::find_if(
        kInfixes, [&](const Infix& row) { return row.precedence == precedence && at(row.symbol); });
    if (infix == std::end(kInfixes)) return left;
    take();
    const Expression* right = operand();
    Expression* result = node(Expression::Kind::kArithmetic, left->place.begin, {left, right});
    result->operation = infix->operation;
    left = result;
  }
}

const Expression* ExpressionParser::concatenation() {
  const Expression* first = arithmetic(kProducts);
  if (!at("~")) return first;
  std::vector<const Expression*> parts{first};
  while (skip("~")) parts.push_back(arithmetic(kProducts));
  return node(Expression::Kind::kConcatenate, first->place.begin, std::move(parts));
}

const Expression* ExpressionParser::signed_operand() {
  if (!at("-") && !at("+")) return postfixed(primary());
  const Level level(*this);
  const JinjaToken& sign = take();
  return node(sign.text == "-" ? Expression::Kind::kNegate : Expression::Kind::kPositive, sign.begin,
              {signed_operand()});
}

const Expression* ExpressionParser::filtered(const Expression* subject) {
  while (true) {
    if (skip("|")) {
      subject = filter(subject);
    } else if (skip("is")) {
      subject = test(subject);
    } else if (at("(")) {
      subject = call(subject);
    } else {
      return subject;
    }
  }
}

std::string_view ExpressionParser::dotted_name() {
  const std::string_view first = expect_name();
  if (!at(".")) return first;
  std::string name(first);
  while (skip(".")) name.append(".").append(expect_name());
  return source_.keep(std::move(name));
}

// The place of a filter or a test starts at its name, which is what an error is about in a long chain.
const Expression* ExpressionParser::filter(const Expression* subject) {
  const uint32_t begin = peek().begin;
  const std::string_view name = dotted_name();
  Expression* result = node(Expression::Kind::kFilter, begin, {subject});
  result->name = name;
  result->builtin = find_builtin(Role::kFilter, source_.dialect, name);
  if (at("(")) read_arguments(*result);
  return result;
}

const Expression* ExpressionParser::filter_named(std::string_view name, const Expression* subject) {
  Expression* result = node(Expression::Kind::kFilter, subject->place.begin, {subject});
  result->name = name;
  result->builtin = find_builtin(Role::kFilter, source_.dialect, name);
  return result;
}

const Expression* ExpressionParser::test(const Expression* subject) {
  const bool negated = skip("not");
  const uint32_t begin = peek().begin;
  const std::string_view name = dotted_name();
  Expression* result = node(Expression::Kind::kTest, begin, {subject});
  result->name = name;
  result->builtin = find_builtin(Role::kTest, source_.dialect, name);
  const JinjaToken::Kind next = peek().kind;
  const bool starts_value = (next >= JinjaToken::Kind::kName && next <= JinjaToken::Kind::kFloat) || at("[") || at("{");
  if (at("(")) {
    read_arguments(*result);
  } else if (starts_value && !at("else") && !at("or") && !at("and") && !at("if")) {
    result->arguments.push_back({.value = postfixed(primary())});
  }
  return negated ? node(Expression::Kind::kNot, begin, {result}) : result;
}

const Expression* ExpressionParser::postfixed(const Expression* subject) {
  while (true) {
    if (skip(".")) {
      const bool index = peek().kind == JinjaToken::Kind::kInteger;
      subject = index ? node(Expression::Kind::kItem, subject->place.begin, {subject, number()}) : attribute(subject);
    } else if (skip("[")) {
      subject = subscript(subject);
    } else if (at("(")) {
      subject = call(subject);
    } else {
      return subject;
    }
  }
}

const Expression* ExpressionParser::attribute(const Expression* subject) {
  const std::string_view name = expect_name();
  Expression* result = node(Expression::Kind::kAttribute, subject->place.begin, {subject});
  result->name = name;
  result->literal = Object::view(name);
  result->may_be_method = is_known_method(name);
  if (at("(") && is_mutating_method(name)) result->mutates = source_.mutates = true;
  return result;
}

const Expression* ExpressionParser::subscript(const Expression* subject) {
  const auto bound = [&] { return at(":") || at("]") ? literal({}, peek().begin) : expression(); };
  if (at("]")) throw_unexpected("an index");
  std::vector<const Expression*> operands{subject, at(":") ? bound() : expressions()};
  const bool is_slice = skip(":");
  if (is_slice) {
    operands.push_back(bound());
    operands.push_back(skip(":") ? bound() : literal({}, peek().begin));
  }
  expect("]");
  return node(is_slice ? Expression::Kind::kSlice : Expression::Kind::kItem, subject->place.begin, std::move(operands));
}

const Expression* ExpressionParser::call(const Expression* callee) {
  Expression* result = node(Expression::Kind::kCall, callee->place.begin, {callee});
  read_arguments(*result);
  return result;
}

Argument ExpressionParser::argument() {
  if (skip("*")) return {Argument::Passing::kSpreadList, {}, expression()};
  if (skip("**")) return {Argument::Passing::kSpreadDict, {}, expression()};
  if (peek().kind != JinjaToken::Kind::kName || !at("=", 1)) return {.value = expression()};
  const std::string_view name = take().text;
  take();
  return {Argument::Passing::kByName, name, expression()};
}

void ExpressionParser::read_arguments(Expression& call) {
  expect("(");
  while (!at(")")) {
    const Argument next = argument();
    const bool after_names = !call.arguments.empty() && call.arguments.back().passing != Argument::Passing::kByPosition;
    if (next.passing == Argument::Passing::kByPosition && after_names) {
      throw Error({.summary = "an argument without a name cannot follow one with a name",
                   .where = next.value->place.range(),
                   .hint = "put those with a name last"});
    }
    call.arguments.push_back(next);
    call.mutates = call.mutates || next.value->mutates;
    if (!skip(",")) break;
  }
  expect(")");
  call.place = since(call.place.begin);
}

const Expression* ExpressionParser::literal(Object value, uint32_t begin) {
  Expression* result = node(Expression::Kind::kLiteral, begin);
  result->literal = std::move(value);
  result->literal.add_mark(source_.mark);
  return result;
}

const Expression* ExpressionParser::string() {
  const JinjaToken& first = take();
  if (peek().kind != JinjaToken::Kind::kString) return literal(Object::view(first.text), first.begin);
  std::string joined(first.text);
  while (peek().kind == JinjaToken::Kind::kString) joined += take().text;
  return literal(Object::view(source_.keep(std::move(joined))), first.begin);
}

const Expression* ExpressionParser::number() {
  const JinjaToken& token = take();
  if (token.kind == JinjaToken::Kind::kFloat) return literal(Object::real(*parse_float(token.text)), token.begin);
  const std::optional<Object> whole = parse_int(token.text, 0);
  if (!whole)
    throw Error({.summary = "this is not a number",
                 .where = since(token.begin).range(),
                 .hint = "put it in quotes if it is a string"});
  return literal(*whole, token.begin);
}

const Expression* ExpressionParser::name() {
  const JinjaToken& token = expect(JinjaToken::Kind::kName, "a name");
  Expression* result = node(Expression::Kind::kName, token.begin);
  result->name = token.text;
  names_.push_back(token.text);
  return result;
}

const Expression* ExpressionParser::collection(Expression::Kind kind, std::string_view closer) {
  const uint32_t begin = take().begin;
  std::vector<const Expression*> items;
  while (!at(closer)) {
    items.push_back(expression());
    if (kind == Expression::Kind::kDict) {
      expect(":");
      items.push_back(expression());
    }
    if (!skip(",")) break;
  }
  expect(closer);
  return node(kind, begin, std::move(items));
}

const Expression* ExpressionParser::primary() {
  const JinjaToken& token = peek();
  if (token.kind == JinjaToken::Kind::kString) return string();
  if (token.kind == JinjaToken::Kind::kInteger || token.kind == JinjaToken::Kind::kFloat) return number();
  if (skip("true") || skip("True")) return literal(Object::boolean(true), token.begin);
  if (skip("false") || skip("False")) return literal(Object::boolean(false), token.begin);
  if (skip("none") || skip("None")) return literal({}, token.begin);
  if (token.kind == JinjaToken::Kind::kName) return name();
  if (at("[")) return collection(Expression::Kind::kList, "]");
  if (at("{")) return collection(Expression::Kind::kDict, "}");
  if (at("(") && at(")", 1)) return collection(Expression::Kind::kTuple, ")");
  if (!skip("(")) throw_unexpected("a value");
  const Expression* inner = expressions();
  expect(")");
  return inner;
}

}  // namespace inlay::jinja
