#pragma once
#include <deque>
#include <string>
#include <vector>

#include "jinja/builtin.h"
#include "vars/vars.h"

namespace inlay::jinja {

using vars::Dialect;

/// What a dialect, or a `#jinja2:` first line, may set.
struct Syntax {
  std::string block_start = "{%";
  std::string block_end = "%}";
  std::string variable_start = "{{";
  std::string variable_end = "}}";
  std::string comment_start = "{#";
  std::string comment_end = "#}";
  std::string line_statement_prefix;
  std::string line_comment_prefix;
  std::string newline = "\n";
  bool trim_blocks = false;
  bool lstrip_blocks = false;
  bool keep_trailing_newline = false;
  /// These turn on Jinja's extensions for the tag `do`, and for `break` and `continue`.
  bool has_do = false;
  bool has_loop_controls = false;

  bool operator==(const Syntax&) const = default;
};

struct Expression;

struct Argument {
  enum class Passing { kByPosition, kByName, kSpreadList, kSpreadDict };

  Passing passing = Passing::kByPosition;
  std::string_view name;
  const Expression* value = nullptr;
};

struct Expression {
  /// The comments say what `operands` holds.
  enum class Kind {
    kLiteral,
    kName,
    kList,
    kTuple,
    kDict,       ///< Keys and values in turn.
    kAttribute,  ///< The subject. `literal` is the name as a value.
    kItem,       ///< The subject and the key.
    kSlice,      ///< The subject, start, stop and step.
    kCall,       ///< The callee.
    kFilter,     ///< The subject.
    kTest,       ///< The subject.
    kNot,
    kNegate,
    kPositive,
    kArithmetic,
    kConcatenate,
    kCompare,  ///< A chain, with one of `comparisons` between each two.
    kAnd,
    kOr,
    kConditional,  ///< The condition, its value, and the other value if there is one.
    kCaptured,     ///< The text of the enclosing `filter` or `set` block.
  };
  enum class Comparison { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual, kIn, kNotIn };

  Kind kind = Kind::kLiteral;
  Place place;
  std::vector<const Expression*> operands;
  std::string_view name;
  Object literal;
  Arithmetic operation = Arithmetic::kAdd;
  std::vector<Comparison> comparisons;
  std::vector<Argument> arguments;
  /// This is the row of a filter or a test. It is null for an unknown one, which is an error only if it is reached.
  const Builtin* builtin = nullptr;
  /// `mutates` says whether a method that changes its subject is named anywhere inside.
  bool mutates = false;
  /// `may_be_method` says whether some type has a method of this attribute's name. If none has, `a.b` is `a['b']`.
  bool may_be_method = false;
};

struct Statement;
using Statements = std::vector<const Statement*>;

/// A name with an optional value: a parameter and its default.
struct MacroParameter {
  std::string_view name;
  const Expression* fallback = nullptr;
};

struct Branch {
  /// `condition` is null for `else`.
  const Expression* condition = nullptr;
  Statements body;
};

struct Binding {
  const Expression* target;
  const Expression* value;
};

struct ImportedName {
  std::string_view name;
  std::string_view alias;
};

struct Statement {
  /// The comments say which fields count.
  enum class Kind {
    kText,   ///< `name` is the text.
    kPrint,  ///< `value`
    kDo,     ///< `value`
    kIf,     ///< `branches`
    kFor,    ///< `target` in `value` if `condition`; `body`, `otherwise`, `recursive`
    kBreak,
    kContinue,
    kSet,      ///< `target` = `value`
    kCapture,  ///< `value` filters `body`. It is assigned to `target`, or printed if there is none.
    kWith,     ///< `bindings`, `body`
    kMacro,    ///< `name`, `parameters`, `body`
    kCall,     ///< `value` is called, with `parameters` and `body` as its `caller`.
    kBlock,    ///< `name`, `body`, `scoped`, `required`
    kExtends,  ///< `value`
    kInclude,  ///< `value`, `ignore_missing`, `with_context`
    kImport,   ///< `value` as `name`, or its `imported` names; `with_context`
  };

  Kind kind = Kind::kText;
  Place place;
  std::string_view name;
  const Expression* target = nullptr;
  const Expression* value = nullptr;
  const Expression* condition = nullptr;
  Statements body;
  Statements otherwise;
  std::vector<Branch> branches;
  std::vector<Binding> bindings;
  std::vector<MacroParameter> parameters;
  std::vector<ImportedName> imported;
  bool recursive = false;
  bool scoped = false;
  bool required = false;
  bool ignore_missing = false;
  bool with_context = false;
  /// These say whether a macro's body names `varargs`, `kwargs` and `caller`, without which it refuses them.
  bool takes_rest = false;
  bool takes_options = false;
  bool takes_caller = false;
};

/// A parsed file or value. Its nodes point into it, so it never moves.
struct Template {
  /// Ansible reads the three differently.
  enum class Use {
    kFile,      ///< It may start with `#jinja2:`.
    kIncluded,  ///< It has the syntax of the file that includes it.
    kValue,     ///< It may start with `#jinja2:`, and a backslash inside `{{ }}` is no escape.
  };

  Template(std::string_view source, Range where, Use how, Dialect whose, Syntax inherited);
  Template(const Template&) = delete;
  Template& operator=(const Template&) = delete;

  /// `range` gives the place in the file of some bytes of `text`.
  Range range(size_t begin, size_t end) const;
  std::string_view keep(std::string made) { return strings.emplace_back(std::move(made)); }

  Range origin;
  Use use;
  Dialect dialect;
  Syntax syntax;
  /// The mark is secret when the source was decrypted.
  Mark mark;
  /// The source without its header, and with `\n` for each line end.
  std::string text;
  /// `offset` says where `text` starts in the file; nothing when a YAML scalar does not hold it verbatim.
  std::optional<size_t> offset;
  /// The positions in `text` at which a CR was dropped.
  std::vector<uint32_t> dropped;
  /// `final_newlines` says how many line ends the source finishes with.
  size_t final_newlines = 0;

  Statements body;
  std::vector<const Statement*> blocks;
  /// `mutates` says whether it names a method that changes its subject.
  bool mutates = false;

  std::deque<Expression> expressions;
  std::deque<Statement> statements;
  std::deque<std::string> strings;
};

/// The whitespace rules of a dialect.
Syntax default_syntax(Dialect dialect);

}  // namespace inlay::jinja
