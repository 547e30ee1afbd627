#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "call/call.h"
#include "hcl/module.h"
#include "hcl/syntax.h"
#include "value/reader.h"

/// This folder parses and evaluates HCL2 as Nomad does. The `parse_` functions give a tree (`syntax.h`), a `Module`
/// holds its variables and locals, and an `Evaluator` gives its values. The parsers throw at the first fault, and a
/// tree keeps its source alive.
namespace inlay::hcl {

/// A name that a loop or the caller binds, in front of those of `outer`.
struct Scope {
  std::string_view name;
  Value value;
  const Scope* outer = nullptr;
};

/// What a hook found for a name: the value, after the first `keys_taken` of the keys that it was offered.
struct Found {
  Value value;
  size_t keys_taken = 0;
};

struct EvaluatorOptions {
  enum class UndefinedNames {
    kRefuse,
    kRunTime,  ///< As in a Nomad job: `attr.cpu.arch` is the text `${attr.cpu.arch}`, for the client to fill.
  };
  enum class Paths { kFromWorkingDirectory, kFromSourceFile };

  UndefinedNames undefined_names = UndefinedNames::kRefuse;
  Paths paths = Paths::kFromSourceFile;
  /// This hook is asked for a name that is neither bound nor defined by the module. It is offered the constant keys
  /// that follow the name, so that it can evaluate just that part. `Context` is the one to evaluate it under.
  std::function<std::optional<Found>(std::string_view name, std::span<const std::string> keys, const Context&)> names;
};

/// One block as `dynamic` makes it. It lives for the length of the visit.
struct BlockInstance {
  std::string_view type;
  /// The labels are texts, unless they are Pending or Unknown.
  std::span<const Value> labels;
  const Body& body;
  const Scope* scope;
  const Range& where;
};

/// Evaluates for one round: make a new one for each Reader. Locals are evaluated when they are first used, so one that
/// nothing uses reads nothing.
class Evaluator {
 public:
  /// Runs the module's validations.
  Evaluator(const Module& module, const call::Library& library, Reader& reader, EvaluatorOptions options = {});
  ~Evaluator();

  /// `evaluate` may give Pending, an Unknown, or a collection with Unknowns in it.
  Value evaluate(const Expr& expression, const Scope* scope = nullptr);
  /// Evaluates `expression` and converts the result to `type`. Null stays null.
  Value evaluate_as(const Type& type, const Expr& expression, const Scope* scope = nullptr);

  /// Visits `block` itself or, if it is `dynamic`, each block that it makes. Gives the `for_each` collection, or null
  /// for a plain block: when that is Pending or Unknown, the blocks are not known; when its own mark is secret, so is
  /// their number.
  Value expand(const Block& block, const Scope* scope, FunctionRef<void(const BlockInstance&)> visit);

  /// Throws for a faulty local that nothing used, as Nomad does. It reads nothing.
  void check_unused_locals();

 private:
  std::unique_ptr<class Walker> walker_;
};

/// The value of an expression that may use no name and no function, such as a variable's default.
Value evaluate_constant(const Expr& expression);

// Each throws an Error at the first fault. The tree keeps `source` alive.

Body parse_body(const SourcePtr& source);
ExprPtr parse_expression(const SourcePtr& source);
/// A whole file of text with `${ }` and `%{ }` in it.
ExprPtr parse_template(const SourcePtr& source);

}  // namespace inlay::hcl
