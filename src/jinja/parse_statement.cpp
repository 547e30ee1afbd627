#include <algorithm>

#include "base/suggest.h"
#include "jinja/parser.h"

namespace inlay::jinja {
namespace {

class StatementParser : ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  void parse() { source_.body = body_until({}, nullptr); }

 private:
  struct Tag {
    std::string_view name;
    void (StatementParser::*read)(Statement&);
    Statement::Kind kind;
    /// `dialect` is set for a tag that only one dialect has.
    std::optional<Dialect> dialect;
  };

  static const Tag kTags[];

  bool is_enabled(const Tag& row) const {
    if (row.kind == Statement::Kind::kDo) return source_.syntax.has_do;
    if (row.read == &StatementParser::read_jump) return source_.syntax.has_loop_controls;
    return row.dialect.value_or(source_.dialect) == source_.dialect;
  }

  Statement& add(Statement::Kind kind, const JinjaToken& first) {
    return source_.statements.emplace_back(Statement{.kind = kind, .place = {&source_, first.begin, first.end}});
  }

  /// Stops at the name of one of the tags `ends`, or at the end of the template if there are none.
  Statements body_until(std::initializer_list<std::string_view> ends, const Statement* opener) {
    const Level level(*this);
    Statements body;
    while (true) {
      const JinjaToken& token = take();
      if (token.kind == JinjaToken::Kind::kEnd) break;
      if (token.kind == JinjaToken::Kind::kText) {
        Statement& text = add(Statement::Kind::kText, token);
        text.name = token.text;
        body.push_back(&text);
      } else if (token.kind == JinjaToken::Kind::kPrintBegin) {
        body.push_back(&print(token));
      } else if (std::ranges::any_of(ends, [&](std::string_view end) { return at(end); })) {
        return body;
      } else {
        body.push_back(&tag(ends));
      }
    }
    if (opener == nullptr) return body;
    throw Error({.summary = "this block is never closed",
                 .where = opener->place.range(),
                 .detail = fmt::format("`{}` is missing", *std::rbegin(ends)),
                 .hint = "add its closing tag"});
  }

  /// `inside` reads from the end of an opening tag to the name of the next of `ends`.
  Statements inside(const Statement& opener, std::initializer_list<std::string_view> ends) {
    skip(":");
    expect(JinjaToken::Kind::kTagEnd, "the end of the tag");
    return body_until(ends, &opener);
  }

  Statements closed_by(const Statement& opener, std::string_view end) {
    Statements body = inside(opener, {end});
    take();
    return body;
  }

  const Statement& print(const JinjaToken& opener) {
    Statement& statement = add(Statement::Kind::kPrint, opener);
    statement.value = expressions();
    if (escaping_) statement.value = filter_named("escape", statement.value);
    expect(JinjaToken::Kind::kPrintEnd, fmt::format("`{}`", source_.syntax.variable_end));
    statement.place = since(opener.begin);
    return statement;
  }

  const Statement& tag(std::initializer_list<std::string_view> awaited);
  [[noreturn]] void throw_unknown_tag(const JinjaToken& word, std::initializer_list<std::string_view> awaited) const;

  const Expression* single_target() {
    if (skip("(")) {
      const Level level(*this);
      const Expression* inner = target();
      expect(")");
      return inner;
    }
    for (const std::string_view constant : {"true", "false", "none", "True", "False", "None"}) {
      if (at(constant)) throw_unexpected("a name that can be assigned");
    }
    const Expression* named = name();
    return skip(".") ? attribute(named) : named;
  }

  const Expression* target() {
    const Expression* first = single_target();
    if (!at(",")) return first;
    std::vector<const Expression*> parts{first};
    while (skip(",") && !at("in") && !at(")") && !at("=")) parts.push_back(single_target());
    return node(Expression::Kind::kTuple, first->place.begin, std::move(parts));
  }

  void read_if(Statement& statement) {
    std::string_view next = "elif";
    while (next == "elif") {
      const Expression* condition = expressions(Inline::kWithoutIf);
      statement.branches.push_back({condition, inside(statement, {"elif", "else", "endif"})});
      next = take().text;
    }
    if (next == "else") statement.branches.push_back({nullptr, closed_by(statement, "endif")});
  }

  void read_for(Statement& statement) {
    statement.target = target();
    expect("in");
    statement.value = expressions(Inline::kWithoutIf);
    if (skip("if")) statement.condition = expression();
    statement.recursive = skip("recursive");
    ++open_loops_;
    statement.body = inside(statement, {"else", "endfor"});
    --open_loops_;
    if (take().text == "else") statement.otherwise = closed_by(statement, "endfor");
  }

  void read_jump(Statement& statement) {
    if (open_loops_ == 0)
      throw Error({.summary = "this tag belongs inside a loop",
                   .where = statement.place.range(),
                   .hint = "move it between for and endfor"});
  }

  /// The body of a macro, block or capture, which no `break` can leave.
  Statements sealed_by(const Statement& opener, std::string_view end) {
    const size_t outer = std::exchange(open_loops_, 0);
    Statements body = closed_by(opener, end);
    open_loops_ = outer;
    return body;
  }

  const Expression* captured() { return node(Expression::Kind::kCaptured, peek().begin); }

  void read_capture(Statement& statement, const Expression* value, std::string_view end) {
    while (skip("|")) value = filter(value);
    statement.kind = Statement::Kind::kCapture;
    statement.value = value;
    statement.body = sealed_by(statement, end);
  }

  void read_set(Statement& statement) {
    statement.target = target();
    if (skip("=")) {
      statement.value = expressions();
    } else {
      read_capture(statement, captured(), "endset");
    }
  }

  void read_filter(Statement& statement) { read_capture(statement, filter(captured()), "endfilter"); }

  void read_with(Statement& statement) {
    while (peek().kind != JinjaToken::Kind::kTagEnd) {
      if (!statement.bindings.empty()) expect(",");
      const Expression* bound = target();
      expect("=");
      statement.bindings.push_back({bound, expression()});
    }
    statement.body = closed_by(statement, "endwith");
  }

  // Ansible's templates take the tag and escape nothing.
  void read_autoescape(Statement& statement) {
    const Expression* setting = expression();
    if (setting->kind != Expression::Kind::kLiteral) {
      throw Error({.summary = "autoescape takes true or false",
                   .where = setting->place.range(),
                   .hint = "write one of those two words"});
    }
    const bool outer = std::exchange(escaping_, source_.dialect == Dialect::kSalt && truth(setting->literal));
    statement.body = closed_by(statement, "endautoescape");
    escaping_ = outer;
  }

  void read_parameters(Statement& statement) {
    expect("(");
    while (!at(")")) {
      MacroParameter parameter{expect_name()};
      if (skip("=")) parameter.fallback = expression();
      statement.parameters.push_back(parameter);
      if (!skip(",")) break;
    }
    expect(")");
  }

  void read_callable_body(Statement& statement, std::string_view end) {
    const auto first_name = static_cast<ptrdiff_t>(names_.size());
    statement.body = sealed_by(statement, end);
    const auto uses = [&](std::string_view word) {
      return std::find(names_.begin() + first_name, names_.end(), word) != names_.end();
    };
    statement.takes_rest = uses("varargs");
    statement.takes_options = uses("kwargs");
    statement.takes_caller = uses("caller");
  }

  void read_macro(Statement& statement) {
    statement.name = expect_name();
    read_parameters(statement);
    read_callable_body(statement, "endmacro");
  }

  void read_call(Statement& statement) {
    statement.name = "caller";
    if (at("(")) read_parameters(statement);
    statement.value = expression();
    if (statement.value->kind != Expression::Kind::kCall) {
      throw Error({.summary = "a call block needs a call of a macro",
                   .where = statement.value->place.range(),
                   .hint = "write it like {% call name() %}"});
    }
    read_callable_body(statement, "endcall");
  }

  void read_block(Statement& statement) {
    statement.name = expect_name();
    if (std::ranges::any_of(source_.blocks, [&](const Statement* other) { return other->name == statement.name; })) {
      throw Error({.summary = "this template has two blocks of one name",
                   .where = since(statement.place.begin).range(),
                   .hint = "rename one of them"});
    }
    source_.blocks.push_back(&statement);
    statement.scoped = skip("scoped");
    statement.required = skip("required");
    statement.body = sealed_by(statement, "endblock");
    skip(statement.name);
  }

  void read_value(Statement& statement) { statement.value = expressions(); }

  void read_print(Statement& statement) {
    std::vector<const Expression*> parts{expression()};
    while (skip(",")) parts.push_back(expression());
    statement.value = node(Expression::Kind::kConcatenate, statement.place.begin, std::move(parts));
  }

  bool read_context(Statement& statement) {
    if ((!at("with") && !at("without")) || !at("context", 1)) return false;
    statement.with_context = take().text == "with";
    take();
    return true;
  }

  void read_include(Statement& statement) {
    statement.value = expression();
    statement.ignore_missing = skip("ignore");
    if (statement.ignore_missing) expect("missing");
    statement.with_context = true;
    read_context(statement);
  }

  void read_import(Statement& statement) {
    statement.value = expression();
    expect("as");
    statement.name = expect_name();
    read_context(statement);
  }

  void read_from(Statement& statement) {
    statement.value = expression();
    expect("import");
    do {
      if (read_context(statement)) return;
      const std::string_view imported = expect_name();
      statement.imported.push_back({imported, skip("as") ? expect_name() : imported});
    } while (skip(","));
    read_context(statement);
  }

  /// The filter that a tag such as `import_yaml` applies.
  std::string_view loader_of(const Statement& statement) {
    return source_.keep("load" + std::string(statement.name.substr(statement.name.find('_'))));
  }

  /// `import_yaml "file" as name` imports the file, then sets `name = name | load_yaml`.
  void read_salt_import(Statement& statement) {
    const std::string_view loader = loader_of(statement);
    statement.value = expression();
    expect("as");
    const Expression* imported = name();
    statement.name = imported->name;
    statement.bindings.push_back({imported, filter_named(loader, imported)});
    read_context(statement);
  }

  void read_salt_load(Statement& statement) {
    const Expression* value = filter_named(loader_of(statement), captured());
    expect("as");
    statement.target = name();
    read_capture(statement, value, "endload");
  }

  size_t open_loops_ = 0;
  bool escaping_ = false;
};

const StatementParser::Tag StatementParser::kTags[] = {
    {"if", &StatementParser::read_if, Statement::Kind::kIf},
    {"for", &StatementParser::read_for, Statement::Kind::kFor},
    {"set", &StatementParser::read_set, Statement::Kind::kSet},
    {"filter", &StatementParser::read_filter, Statement::Kind::kCapture},
    {"with", &StatementParser::read_with, Statement::Kind::kWith},
    {"autoescape", &StatementParser::read_autoescape, Statement::Kind::kWith},
    {"macro", &StatementParser::read_macro, Statement::Kind::kMacro},
    {"call", &StatementParser::read_call, Statement::Kind::kCall},
    {"block", &StatementParser::read_block, Statement::Kind::kBlock},
    {"extends", &StatementParser::read_value, Statement::Kind::kExtends},
    {"include", &StatementParser::read_include, Statement::Kind::kInclude},
    {"import", &StatementParser::read_import, Statement::Kind::kImport},
    {"from", &StatementParser::read_from, Statement::Kind::kImport},
    {"print", &StatementParser::read_print, Statement::Kind::kPrint},
    {"do", &StatementParser::read_value, Statement::Kind::kDo},
    {"break", &StatementParser::read_jump, Statement::Kind::kBreak},
    {"continue", &StatementParser::read_jump, Statement::Kind::kContinue},
    {"import_yaml", &StatementParser::read_salt_import, Statement::Kind::kImport, Dialect::kSalt},
    {"import_json", &StatementParser::read_salt_import, Statement::Kind::kImport, Dialect::kSalt},
    {"import_text", &StatementParser::read_salt_import, Statement::Kind::kImport, Dialect::kSalt},
    {"load_yaml", &StatementParser::read_salt_load, Statement::Kind::kCapture, Dialect::kSalt},
    {"load_json", &StatementParser::read_salt_load, Statement::Kind::kCapture, Dialect::kSalt},
    {"load_text", &StatementParser::read_salt_load, Statement::Kind::kCapture, Dialect::kSalt},
};

const Statement& StatementParser::tag(std::initializer_list<std::string_view> awaited) {
  const JinjaToken& word = expect(JinjaToken::Kind::kName, "the name of a tag");
  const Tag* row = std::ranges::find(kTags, word.text, &Tag::name);
  if (row != std::end(kTags) && is_enabled(*row)) {
    Statement& statement = add(row->kind, word);
    statement.name = word.text;
    (this->*row->read)(statement);
    expect(JinjaToken::Kind::kTagEnd, "the end of the tag");
    return statement;
  }
  throw_unknown_tag(word, awaited);
}

void StatementParser::throw_unknown_tag(const JinjaToken& word, std::initializer_list<std::string_view> awaited) const {
  Diagnostic diagnostic{.summary = "unexpected tag",
                        .where = since(word.begin).range(),
                        .detail = fmt::format("`{}` means nothing here", word.text),
                        .hint = "check its spelling, and that the tags above it are opened and closed in order"};
  if (awaited.size() > 0) diagnostic.detail += fmt::format("; the open block ends with `{}`", *std::rbegin(awaited));
  if (std::ranges::find(kTags, word.text, &Tag::name) != std::end(kTags)) {
    diagnostic.hint =
        "this is a tag of Salt's dialect; Ansible has do, break and continue only under jinja2_extensions of "
        "ansible.cfg";
  } else if (!word.text.starts_with("end") && word.text != "else" && word.text != "elif") {
    Suggester suggester(word.text);
    for (const std::string_view end : awaited) suggester.consider(end);
    for (const Tag& row : kTags) suggester.consider(row.name);
    diagnostic.suggestion = suggester.best();
  }
  throw Error(std::move(diagnostic));
}

}  // namespace

void parse_statements(Template& source, std::vector<JinjaToken> tokens) {
  StatementParser(source, std::move(tokens)).parse();
}

}  // namespace inlay::jinja
