#pragma once
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gotpl/scanner.h"
#include "value/value.h"

namespace inlay::gotpl {

struct Invocation;

/// `$a, $b := x | f y`
struct Pipeline {
  /// The slots of the variables that it sets.
  std::vector<size_t> targets;
  /// Whether it has `=`, and so changes variables that were declared before.
  bool assigns = false;
  std::vector<Invocation> commands;
  Range where;
};

struct Operand {
  enum class Kind {
    kConstant,
    kNil,
    kDot,
    kVariable,
    kFunction,
    kPipeline,
    kUndeclared,  ///< `$a = 1` with no such variable. Go finds that only when it gets there.
  };

  Kind kind = Kind::kDot;
  Range where;
  Value constant;
  size_t slot = 0;
  std::string_view function;
  Pipeline pipeline;
  /// The `a` and `b` of `.a.b`. They view the source.
  std::vector<std::string_view> fields;
};

/// One step of a pipeline: a value, or a function or a method with its arguments.
struct Invocation {
  std::vector<Operand> operands;

  Range where() const { return operands.front().where.through(operands.back().where); }
};

/// Text, or an action with all that it encloses.
struct Action {
  enum class Kind { kText, kPrint, kIf, kWith, kRange, kTemplate, kBreak, kContinue };

  Kind kind = Kind::kText;
  /// The text, or the name of the template that it calls.
  std::string text;
  Pipeline pipeline;
  std::vector<Action> body;
  std::vector<Action> otherwise;
  /// Whether a `break` of this loop stands in its body.
  bool has_break = false;
};

/// A file's top level, or a `define`. Each declaration of a variable has a slot of its own, and `$` has the first.
struct Definition {
  std::vector<Action> body;
  size_t slots = 1;
};

struct TemplateFile {
  SourcePtr source;
  Definition main;
  std::map<std::string, Definition, std::less<>> definitions;
  /// The first place at which each function is named.
  std::map<std::string_view, Range> functions;
};

[[noreturn]] void refuse_undeclared(const Range& variable, std::string suggestion = {});

/// Takes any name for a function: see `check_functions`.
TemplateFile parse(const SourcePtr& source, const Delimiters& delimiters = {});

}  // namespace inlay::gotpl
