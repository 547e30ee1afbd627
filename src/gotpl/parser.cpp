#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "formats/go/go.h"
#include "formats/go/literals.h"
#include "formats/unicode.h"
#include "gotpl/syntax.h"
#include "value/guard.h"

namespace inlay::gotpl {
namespace {

constexpr std::string_view kKeywords[] = {"block", "break", "continue", "define",   "else",
                                          "end",   "if",    "range",    "template", "with"};
constexpr std::string_view kTrimmed = " \t\r\n";

bool is_blank(const Definition& definition) {
  return std::ranges::all_of(definition.body, [](const Action& action) {
    return action.kind == Action::Kind::kText && trim(action.text).empty();
  });
}

std::optional<Value> number_constant(std::string_view text) {
  if (const std::optional<int64_t> whole = formats::parse_go_integer(text)) return Value::integer(*whole);
  if (text.find_first_of(".eEpP") == std::string_view::npos) return std::nullopt;
  const std::optional<double> real = formats::go::parse_float(replace_all(text, "_", ""));
  return real ? std::optional(Value::real(*real)) : std::nullopt;
}

class TemplateParser {
 public:
  TemplateParser(const SourcePtr& source, const Delimiters& delimiters)
      : file_{.source = source},
        delimiters_(delimiters),
        scanner_(source->text(), delimiters),
        mark_(mark_of(source)) {}

  TemplateFile parse() && {
    advance();
    if (const std::string_view stray = read_body(file_.main.body); !stray.empty()) {
      refuse(here(), fmt::format("this {} belongs to no if, with, range or define", stray));
    }
    file_.main.slots = scope_.slots;
    return std::move(file_);
  }

 private:
  using enum Lexeme::Kind;

  /// What the parser knows of the definition that it is in.
  struct DefinitionScope {
    /// For each name, the slots of its declarations that are in force, the innermost last.
    std::map<std::string_view, std::vector<size_t>> variables = {{"$", {0}}};
    std::vector<std::string_view> declared;
    size_t slots = 1;
    /// For each loop around the present action, whether it has had a `break`.
    std::vector<bool> loops;
  };

  [[noreturn]] static void refuse(const Range& where, std::string detail) {
    throw Error({.summary = "a Go template has a syntax error",
                 .where = where,
                 .detail = std::move(detail),
                 .hint = R"(correct the action; to print braces for another program, write {{ "{{" }})",
                 .cause = Cause::kMistake});
  }

  [[noreturn]] void refuse_next(std::string_view wanted) const {
    if (!next_) refuse(open_, "this action is never closed");
    const bool is_dash =
        next_->text.starts_with('-') && previous_.kind == kWord && previous_.text.find('.') != std::string_view::npos;
    refuse(here(), is_dash ? R"(a field's name cannot hold a -, so write index .Data "api-key")"
                           : fmt::format("expected {}", wanted));
  }

  Range range_of(std::string_view part) const {
    const auto begin = static_cast<size_t>(part.data() - file_.source->text().data());
    return Range::of(file_.source, begin, begin + part.size());
  }
  Range here() const { return range_of(next_ ? next_->text : previous_.text); }

  void advance() {
    if (next_) previous_ = *next_;
    next_ = scanner_.next();
    if (next_ && next_->kind != kSpace)
      items_.add(file_.source, static_cast<size_t>(next_->text.data() - file_.source->text().data()));
  }
  bool at(Lexeme::Kind kind) const { return next_ && next_->kind == kind; }
  bool at(std::string_view text) const { return next_ && next_->kind != kClose && next_->text == text; }
  bool take(std::string_view text) {
    if (!at(text)) return false;
    advance();
    return true;
  }
  void skip_space() {
    if (at(kSpace)) advance();
  }

  void close() {
    skip_space();
    if (!at(kClose)) refuse_next(delimiters_.right);
    trims_text_ = next_->text.size() > delimiters_.right.size();
    advance();
  }

  void descend() {
    if (++depth_ > limits::kNesting)
      refuse_past_limit("a template's calls nest too deeply", limits::kNesting, "levels", here());
  }

  /// Reads up to an `else` or `end`, which it gives and does not take. Empty at the end of the file.
  std::string_view read_body(std::vector<Action>& body) {
    while (next_) {
      if (at(kText)) {
        read_text(body);
        continue;
      }
      open_ = here();
      advance();
      if (at(kComment)) {
        skip_comment();
        continue;
      }
      skip_space();
      if (at("else") || at("end")) return next_->text;
      if (take("define")) {
        read_define();
      } else {
        body.push_back(read_action());
      }
    }
    return {};
  }

  void read_text(std::vector<Action>& body) {
    std::string_view text = trims_text_ ? trim_start(next_->text, kTrimmed) : next_->text;
    advance();
    if (next_ && next_->text.size() > delimiters_.left.size()) text = trim_end(text, kTrimmed);
    if (!text.empty()) body.push_back({.text = std::string(text)});
  }

  void skip_comment() {
    const Range comment = here();
    if (next_->text.size() < 4 || !next_->text.ends_with("*/")) refuse(open_, "this comment is never closed");
    advance();
    if (!at(kClose)) refuse(comment, "a comment must touch both of its delimiters");
    close();
  }

  Action read_action() {
    if (take("if")) return read_control(Action::Kind::kIf, "if");
    if (take("with")) return read_control(Action::Kind::kWith, "with");
    if (take("range")) return read_control(Action::Kind::kRange, "range");
    if (at("template") || at("block")) return read_template();
    Action action{.kind = Action::Kind::kPrint};
    if (at("break") || at("continue")) {
      if (scope_.loops.empty()) refuse(here(), fmt::format("{} stands outside a range", next_->text));
      if (at("break")) scope_.loops.back() = true;
      action.kind = at("break") ? Action::Kind::kBreak : Action::Kind::kContinue;
      advance();
    } else {
      action.pipeline = read_pipeline(1);
    }
    close();
    return action;
  }

  Action read_control(Action::Kind kind, std::string_view keyword) {
    descend();
    const Range opening = range_of(previous_.text);
    const bool is_loop = kind == Action::Kind::kRange;
    const size_t outer_variables = scope_.declared.size();
    Action action{.kind = kind, .pipeline = read_pipeline(is_loop ? 2 : 1)};
    close();
    if (is_loop) scope_.loops.push_back(false);
    const size_t own_variables = scope_.declared.size();
    read_body(action.body);
    forget_variables(own_variables);
    if (is_loop) {
      action.has_break = scope_.loops.back();
      scope_.loops.pop_back();
    }
    const bool has_else = take("else");
    skip_space();
    if (has_else && !is_loop && take(keyword)) {
      action.otherwise.push_back(read_control(kind, keyword));
    } else {
      if (has_else) close();
      if (has_else) read_body(action.otherwise);
      read_end(opening);
    }
    forget_variables(outer_variables);
    --depth_;
    return action;
  }

  void read_end(const Range& opening) {
    if (!next_) refuse(opening, fmt::format("this {} has no end", opening.text()));
    if (!take("end")) refuse_next("end");
    close();
  }

  void forget_variables(size_t kept) {
    for (; scope_.declared.size() > kept; scope_.declared.pop_back())
      scope_.variables[scope_.declared.back()].pop_back();
  }

  std::string read_name() {
    skip_space();
    if (!at(kString)) refuse_next("a template's name in quotes");
    return read_operand().constant.as_text();
  }

  void read_define() {
    const Range opening = range_of(previous_.text);
    if (depth_ > 0) refuse(opening, "define stands only at the top level");
    const std::string name = read_name();
    close();
    read_definition(name, opening);
  }

  void read_definition(const std::string& name, const Range& opening) {
    descend();
    DefinitionScope outer = std::exchange(scope_, {});
    Definition definition;
    read_body(definition.body);
    read_end(opening);
    definition.slots = std::exchange(scope_, std::move(outer)).slots;
    --depth_;
    Definition& known = file_.definitions[name];
    if (!is_blank(known) && !is_blank(definition))
      refuse(opening, fmt::format("the template \"{}\" is defined twice", name));
    if (is_blank(known)) known = std::move(definition);
  }

  Action read_template() {
    const Range opening = here();
    advance();
    Action action{.kind = Action::Kind::kTemplate, .text = read_name()};
    const Range name = range_of(previous_.text);
    skip_space();
    if (!at(kClose) || opening.text() == "block") action.pipeline = read_pipeline(1);
    action.pipeline.where = name;
    close();
    if (opening.text() == "block") read_definition(action.text, opening);
    return action;
  }

  /// The names before a `:=` or `=`, which it takes too. With no such sign it takes nothing.
  std::vector<std::string_view> read_targets(size_t most, bool& assigns) {
    if (!at(kWord) || !next_->text.starts_with('$') || next_->text.find('.') != std::string_view::npos) return {};
    TemplateScanner ahead = scanner_;
    std::optional<Lexeme> sign = ahead.next();
    if (sign && sign->kind == kSpace) sign = ahead.next();
    if (!sign || sign->kind != kOther || (sign->text != ":" && sign->text != "=" && sign->text != ",")) return {};
    std::vector<std::string_view> names = {next_->text};
    advance();
    skip_space();
    if (most > 1 && take(",")) {
      skip_space();
      const std::vector<std::string_view> second = read_targets(1, assigns);
      if (second.empty()) refuse_next("a second variable, and :=");
      names.push_back(second.front());
      return names;
    }
    assigns = !take(":");
    if (!take("=")) refuse_next(":= or =");
    return names;
  }

  Pipeline read_pipeline(size_t most_targets) {
    skip_space();
    Pipeline pipeline{.where = here()};
    const std::vector<std::string_view> names = read_targets(most_targets, pipeline.assigns);
    do {
      skip_space();
      // Go allows a last | with nothing after it.
      if (!pipeline.commands.empty() && (at(kClose) || at(")"))) break;
      pipeline.commands.push_back(read_command(!pipeline.commands.empty()));
    } while (take("|"));
    pipeline.where = pipeline.where.through(pipeline.commands.back().where());
    for (const std::string_view name : names) {
      std::vector<size_t>& slots = scope_.variables[name];
      if (pipeline.assigns && slots.empty())
        pipeline.commands = {{{{.kind = Operand::Kind::kUndeclared, .where = range_of(name)}}}};
      if (!pipeline.assigns || slots.empty()) {
        slots.push_back(scope_.slots++);
        scope_.declared.push_back(name);
      }
      pipeline.targets.push_back(slots.back());
    }
    return pipeline;
  }

  Invocation read_command(bool is_piped_into) {
    Invocation command;
    const auto is_over = [&] { return at(kClose) || at("|") || at(")"); };
    do {
      command.operands.push_back(read_operand());
      if (!is_over() && !at(kSpace)) refuse_next("a space, a | or the end of the action");
      skip_space();
    } while (!is_over());
    const Operand& first = command.operands.front();
    if (is_piped_into && first.fields.empty() && first.kind <= Operand::Kind::kDot) {
      refuse(first.where, "a value is piped into something that is no function");
    }
    return command;
  }

  Operand read_operand() {
    Operand operand{.where = here()};
    if (take("(")) {
      descend();
      operand.kind = Operand::Kind::kPipeline;
      operand.pipeline = read_pipeline(1);
      if (!take(")")) refuse_next("a )");
      --depth_;
      if (at(kWord) && next_->text.starts_with('.')) {
        add_fields(next_->text, operand);
        advance();
      }
      operand.where = operand.where.through(range_of(previous_.text));
      return operand;
    }
    if (at(kWord)) {
      read_word(next_->text, operand);
    } else if (at(kString) || (at(kOther) && next_->text.find_first_of("'\"`") == 0)) {
      read_quoted(operand);
    } else {
      refuse_next(at(kComment) ? "a value; a comment must touch both of its delimiters" : "a value");
    }
    operand.constant = operand.constant.marked(mark_);
    advance();
    return operand;
  }

  void read_quoted(Operand& operand) const {
    const std::optional<std::string> bytes = formats::go::unquoted(next_->text);
    const bool is_character = next_->text.front() == '\'';
    if (!bytes || (is_character && (bytes->empty() || formats::first_code_point(*bytes).size != bytes->size()))) {
      refuse(range_of(next_->text.substr(0, next_->text.find('\n'))),
             is_character ? "single quotes hold one character, so write a string in double quotes"
                          : "this string is not closed on its line, or has an escape that Go lacks");
    }
    operand.kind = Operand::Kind::kConstant;
    operand.constant = is_character ? Value::integer(formats::first_code_point(*bytes).value) : Value::text(*bytes);
  }

  void read_word(std::string_view word, Operand& operand) {
    const std::string_view head = word.substr(0, word.find('.'));
    const std::string_view digits = trim_start(word, "+-.");
    if (!digits.empty() && is_digit(digits.front())) {
      const std::optional<Value> number = number_constant(word);
      if (!number) refuse(operand.where, "this is not a number that fits in 64 bits");
      operand.kind = Operand::Kind::kConstant;
      operand.constant = *number;
      return;
    }
    if (word == "true" || word == "false") {
      operand.kind = Operand::Kind::kConstant;
      operand.constant = Value::boolean(word == "true");
    } else if (word == "nil") {
      operand.kind = Operand::Kind::kNil;
    } else if (head.starts_with('$')) {
      operand.kind = Operand::Kind::kVariable;
      operand.slot = slot_of(head);
    } else if (!head.empty()) {
      if (std::ranges::count(kKeywords, head) > 0) refuse(range_of(head), fmt::format("{} cannot stand here", head));
      operand.kind = Operand::Kind::kFunction;
      operand.function = head;
      file_.functions.try_emplace(head, range_of(head));
    }
    if (word != ".") add_fields(word.substr(head.size()), operand);
  }

  void add_fields(std::string_view chain, Operand& operand) const {
    if (chain.empty()) return;
    operand.fields = split(chain.substr(1), ".");
    const auto is_faulty = [](std::string_view name) {
      return name.empty() || is_digit(name.front()) || name.find('$') != std::string_view::npos;
    };
    if (std::ranges::any_of(operand.fields, is_faulty)) {
      refuse(range_of(chain), "a field's name starts with a letter or _, so use index for any other key");
    }
  }

  size_t slot_of(std::string_view name) const {
    const auto found = scope_.variables.find(name);
    if (found != scope_.variables.end() && !found->second.empty()) return found->second.back();
    refuse_undeclared(range_of(name), suggest(name, scope_.declared));
  }

  TemplateFile file_;
  const Delimiters& delimiters_;
  TemplateScanner scanner_;
  Mark mark_;
  std::optional<Lexeme> next_;
  Lexeme previous_{kText, std::string_view(file_.source->text()).substr(0, 0)};
  /// The delimiter that opened the latest action.
  Range open_;
  bool trims_text_ = false;
  size_t depth_ = 0;
  DefinitionScope scope_;
  ItemCount items_;
};

}  // namespace

void refuse_undeclared(const Range& variable, std::string suggestion) {
  throw Error({.summary = "a template's variable is not declared",
               .where = variable,
               .suggestion = std::move(suggestion),
               .hint = "declare it with := ahead of the block that sets it; a variable lasts until the next end",
               .cause = Cause::kMistake});
}

TemplateFile parse(const SourcePtr& source, const Delimiters& delimiters) {
  try {
    return TemplateParser(source, delimiters).parse();
  } catch (Error& error) {
    withhold(error, mark_of(source), Range::of(source, 0, 0));
    throw;
  }
}

}  // namespace inlay::gotpl
