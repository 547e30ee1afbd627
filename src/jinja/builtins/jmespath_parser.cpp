#include <algorithm>
#include <limits>

#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/builtins/jmespath.h"

namespace inlay::jinja {
namespace {

struct JmesToken {
  enum class Kind { kEnd, kSign, kName, kQuotedName, kNumber, kLiteral };

  Kind kind;
  std::string_view text;
  Object value;
};

/// A sign of two characters comes before the one that it starts with.
constexpr std::string_view kJmesSigns[] = {"[]", "[?", "||", "&&", "<=", ">=", "==", "!=", "[", "]", "(", ")",
                                           "{",  "}",  ".",  "*",  ",",  ":",  "@",  "|",  "&", "<", ">", "!"};

/// Takes a token that its first character also ends, and gives what lies between the two.
std::string_view take_delimited(std::string_view& rest) {
  size_t end = 1;
  while (end < rest.size() && rest[end] != rest.front()) end += rest[end] == '\\' ? 2 : 1;
  if (end >= rest.size()) refuse_jmespath(fmt::format("a {} is not closed", rest.front()));
  return take_front(rest, end + 1).substr(1, end - 1);
}

std::optional<Object> json_if_valid(std::string_view text) {
  try {
    return load_json(text);
  } catch (const Error& error) {
    if (!error.catchable()) throw;
    return std::nullopt;
  }
}

Object jmes_string(std::string_view content) {
  const std::optional<Object> text = json_if_valid(fmt::format("\"{}\"", content));
  if (!text) refuse_jmespath("a name in quotes or a literal is not valid JSON");
  return *text;
}

JmesToken take_jmes_token(std::string_view& rest) {
  using enum JmesToken::Kind;
  const char first = rest.front();
  if (is_letter(first) || first == '_') {
    const auto size = std::ranges::find_if_not(rest, [](char c) { return is_alphanumeric_or(c, "_"); }) - rest.begin();
    const std::string_view name = take_front(rest, static_cast<size_t>(size));
    return {kName, name, Object::text(name)};
  }
  if (is_digit(first) || first == '-') {
    const std::string_view digits = take_front(rest, rest.find_first_not_of("0123456789", 1));
    if (digits == "-") refuse_jmespath("a - is not followed by a digit; a name with a - needs double quotes");
    const int64_t beyond = std::numeric_limits<int32_t>::max();
    return {kNumber, digits, Object::integer(number_from<int64_t>(digits).value_or(first == '-' ? -beyond : beyond))};
  }
  if (first == '"') return {kQuotedName, "a name in quotes", jmes_string(take_delimited(rest))};
  if (first == '\'') return {kLiteral, "a string", Object::text(replace_all(take_delimited(rest), "\\'", "'"))};
  if (first == '`') {
    // A literal that is no JSON is taken for a string that lacks its quotes.
    const std::string json = replace_all(take_delimited(rest), "\\`", "`");
    const std::optional<Object> value = json_if_valid(json);
    return {kLiteral, "a literal", value ? *value : jmes_string(trim_start(json))};
  }
  for (const std::string_view sign : kJmesSigns) {
    if (skip_prefix(rest, sign)) return {kSign, sign};
  }
  refuse_jmespath("it has a character that means nothing there; compare with ==, and write a number as `1`");
}

class JmesParser {
 public:
  explicit JmesParser(std::string_view query) {
    for (constexpr std::string_view kSpaces = " \t\n\r"; !(query = trim_start(query, kSpaces)).empty();) {
      if (tokens_.size() >= kMostTokens) refuse_past_limit("a query of JMESPath is too long", kMostTokens, "tokens");
      spend(1);
      tokens_.push_back(take_jmes_token(query));
    }
    tokens_.insert(tokens_.end(), 2, {JmesToken::Kind::kEnd, "its end"});
  }

  JmesNode parse() {
    JmesNode whole = expression(0);
    if (peek().kind != JmesToken::Kind::kEnd) refuse_token();
    return whole;
  }

 private:
  using enum JmesNode::Kind;

  static constexpr size_t kMostTokens = 100'000;
  // An operator takes the expression on its left from one that binds less tightly. A projection goes on through the
  // operators from `kProjected` up.
  static constexpr int kOfComparison = 5;
  static constexpr int kOfFlatten = 9;
  static constexpr int kProjected = 10;
  static constexpr int kOfStar = 20;
  static constexpr int kOfFilter = 21;
  static constexpr int kOfDot = 40;
  static constexpr int kOfNot = 45;

  static int binding_of(const JmesToken& token) {
    constexpr std::pair<std::string_view, int> kBindings[] = {{"|", 1},
                                                              {"||", 2},
                                                              {"&&", 3},
                                                              {"==", kOfComparison},
                                                              {"!=", kOfComparison},
                                                              {"<", kOfComparison},
                                                              {"<=", kOfComparison},
                                                              {">", kOfComparison},
                                                              {">=", kOfComparison},
                                                              {"[]", kOfFlatten},
                                                              {"*", kOfStar},
                                                              {"[?", kOfFilter},
                                                              {".", kOfDot},
                                                              {"!", kOfNot},
                                                              {"{", 50},
                                                              {"[", 55},
                                                              {"(", 60}};
    const auto* found = std::ranges::find(kBindings, token.text, &std::pair<std::string_view, int>::first);
    return token.kind == JmesToken::Kind::kSign && found != std::end(kBindings) ? found->second : 0;
  }

  static void check_height(size_t height) {
    if (height > limits::kNesting)
      refuse_past_limit("a query of JMESPath is nested too deeply", limits::kNesting, "levels");
  }

  static void adopt(JmesNode& parent, JmesNode child) {
    parent.height = std::max(parent.height, child.height + 1);
    check_height(parent.height);
    parent.children.push_back(std::move(child));
  }

  template <typename... Children>
  static JmesNode node(JmesNode::Kind kind, Object value, Children... children) {
    JmesNode made{kind, std::move(value)};
    (adopt(made, std::move(children)), ...);
    return made;
  }

  const JmesToken& peek(size_t ahead = 0) const { return tokens_[next_ + ahead]; }
  bool at(std::string_view sign, size_t ahead = 0) const {
    return peek(ahead).kind == JmesToken::Kind::kSign && peek(ahead).text == sign;
  }
  bool at_name() const { return peek().kind == JmesToken::Kind::kName || peek().kind == JmesToken::Kind::kQuotedName; }
  bool at_index() const { return peek().kind == JmesToken::Kind::kNumber || at(":"); }

  bool skip(std::string_view sign) {
    if (!at(sign)) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view sign) {
    if (!skip(sign)) refuse_token();
  }

  [[noreturn]] void refuse_token() const {
    refuse_jmespath(fmt::format("the query cannot have {} at that place", peek().text));
  }

  JmesNode expression(int binding) {
    const Override depth(depth_, depth_ + 1);
    check_height(depth_);
    JmesNode left = operand();
    while (binding < binding_of(peek())) left = operation(std::move(left));
    return left;
  }

  JmesNode operand() {
    if (peek().kind == JmesToken::Kind::kName && at("(", 1)) return call();
    if (at_name()) return node(kField, tokens_[next_++].value);
    if (peek().kind == JmesToken::Kind::kLiteral) return node(kLiteral, tokens_[next_++].value);
    if (at("[]") || at("[?")) return operation({});
    if (skip("@")) return {};
    if (skip("*")) return projection(node(kValues, {}, JmesNode()), kOfStar);
    if (skip("!")) return node(kNot, {}, expression(kOfNot));
    if (skip("&")) return node(kReference, {}, expression(0));
    if (skip("{")) return object();
    if (skip("[")) return at_index() || (at("*") && at("]", 1)) ? bracket({}) : list();
    expect("(");
    JmesNode inside = expression(0);
    expect(")");
    return inside;
  }

  JmesNode operation(JmesNode left) {
    const JmesToken& sign = peek();
    const int binding = binding_of(sign);
    if (skip("[")) return bracket(std::move(left));
    if (skip("[]")) return projection(node(kFlatten, {}, std::move(left)), kOfFlatten);
    if (skip("[?")) {
      JmesNode condition = expression(0);
      expect("]");
      JmesNode filtered = projection(std::move(left), kOfFilter);
      adopt(filtered, std::move(condition));
      return filtered;
    }
    if (skip(".")) {
      if (skip("*")) return projection(node(kValues, {}, std::move(left)), kOfDot);
      return node(kChain, {}, std::move(left), after_dot(kOfDot));
    }
    if (binding > kOfComparison) refuse_token();
    ++next_;
    const JmesNode::Kind kind = sign.text == "|"    ? kChain
                                : sign.text == "||" ? kOr
                                : sign.text == "&&" ? kAnd
                                                    : kCompare;
    return node(kind, Object::view(sign.text), std::move(left), expression(binding));
  }

  /// Reads an index, a slice or a star, from after its opening bracket.
  JmesNode bracket(JmesNode left) {
    if (!at_index()) {
      expect("*");
      expect("]");
      return projection(std::move(left), kOfStar);
    }
    Items bounds;
    do {
      bounds.emplace_back(peek().kind == JmesToken::Kind::kNumber ? tokens_[next_++].value : Object());
    } while (bounds.size() < 3 && skip(":"));
    expect("]");
    if (bounds.size() == 1) return node(kIndex, bounds.front().unobserved(), std::move(left));
    bounds.resize(3);
    // Python starts no projection at a slice that follows an index.
    const bool projects = left.kind != kIndex && left.kind != kSlice;
    JmesNode slice = node(kSlice, Object::tuple(std::move(bounds)), std::move(left));
    if (!projects) return slice;
    return projection(std::move(slice), kOfStar);
  }

  JmesNode projection(JmesNode list, int binding) {
    JmesNode taken;
    if (skip(".")) {
      taken = after_dot(binding);
    } else if (binding_of(peek()) >= kProjected) {
      if (!at("[") && !at("[?")) refuse_token();
      taken = expression(binding);
    }
    return node(kProject, {}, std::move(list), std::move(taken));
  }

  JmesNode after_dot(int binding) {
    if (at_name() || at("*")) return expression(binding);
    if (skip("[")) return list();
    expect("{");
    return object();
  }

  JmesNode list() {
    JmesNode made{kList};
    do {
      adopt(made, expression(0));
    } while (skip(","));
    expect("]");
    return made;
  }

  JmesNode object() {
    JmesNode made{kObject};
    while (made.children.empty() || !skip("}")) {
      if (!made.children.empty()) skip(",");
      if (!at_name()) refuse_token();
      adopt(made, node(kLiteral, tokens_[next_++].value));
      expect(":");
      adopt(made, expression(0));
    }
    return made;
  }

  JmesNode call() {
    JmesNode made{kCall, peek().value};
    for (next_ += 2; !skip(")"); skip(",")) adopt(made, expression(0));
    return made;
  }

  std::vector<JmesToken> tokens_;
  size_t next_ = 0;
  size_t depth_ = 0;
};

}  // namespace

JmesNode parse_jmespath(std::string_view query) {
  spend_on_bytes(query.size());
  return JmesParser(query).parse();
}

void refuse_jmespath(std::string detail) {
  throw Error({.summary = "a query of JMESPath fails",
               .detail = std::move(detail),
               .hint = "check it against https://jmespath.org/specification.html"});
}

}  // namespace inlay::jinja
