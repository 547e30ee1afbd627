#pragma once
#include <map>
#include <optional>
#include <utility>

#include "base/functional.h"
#include "base/limits.h"
#include "hcl/hcl.h"
#include "value/budget.h"

namespace inlay::hcl {

/// Stands in for a reader where nothing may be fetched: in the arm not taken, and in a local that nothing uses.
class DryReader final : public Reader {
 public:
  explicit DryReader(Reader* real) : real_(real) {}

  Value read(const Reference& reference, const Site& site) override;
  Value fail(const Error& error) override;
  Value file(const std::string& path) override { return real_->file(path); }
  Value once(const std::string& key, FunctionRef<Value()> make) override { return real_->once(key, make); }

 private:
  Reader* real_;
};

/// The inside of an Evaluator.
class Walker {
 public:
  /// With no module, library and reader, it evaluates constants only.
  Walker(const Module* module, const call::Library* library, Reader* reader, EvaluatorOptions options);

  Value evaluate(const Expr& expression, const Scope* scope);
  Value expand(const Block& block, const Scope* scope, FunctionRef<void(const BlockInstance&)> visit);
  void check_unused_locals();

 private:
  /// One level of recursion, and one step of work.
  class Descent {
   public:
    Descent(Walker& walker, const Range& where);

   private:
    ValueBudget::InForce budget_;
    Override<size_t> depth_;
  };

  struct LocalState {
    bool evaluating = false;
    std::optional<Value> value;
    std::optional<Error> error;
    Mark seen;
  };

  // walker.cpp
  static Value walk(const Constant& node, const Range& where, const Scope* scope);
  Value walk(const TemplateExpr& node, const Range& where, const Scope* scope);
  Value walk(const Enclosed& node, const Range& where, const Scope* scope);
  Value walk(const Unary& node, const Range& where, const Scope* scope);
  Value walk(const Chain& node, const Range& where, const Scope* scope);
  Value walk(const Conditional& node, const Range& where, const Scope* scope);
  Value walk(const Tuple& node, const Range& where, const Scope* scope);
  Value walk(const ObjectExpr& node, const Range& where, const Scope* scope);
  /// `evaluate_input` also notes the value's mark, since the value decides whether an enclosing `try` or `can`
  /// succeeds.
  Value evaluate_input(const Expr& expression, const Scope* scope);
  Value evaluate_required(const Type& type, const Expr& expression, const Scope* scope);
  /// `evaluate_dry` gives nothing if the expression is faulty. It fetches nothing.
  std::optional<Value> evaluate_dry(const Expr& expression, const Scope* scope);
  /// Runs `step` only for a reader that lists references, and drops its errors.
  void explore(FunctionRef<void()> step) const;

  // walk_names.cpp
  Value walk(const Name& node, const Range& where, const Scope* scope);
  Value walk(const Traversal& node, const Range& where, const Scope* scope);
  Found find_root(const Name& name, const Range& where, std::span<const TraversalStep> constant_steps,
                  const Scope* scope);
  Found find_in_module(const Name& name, std::span<const TraversalStep> constant_steps);
  /// The object `local`. Inside a local, it holds those that come before.
  Value all_locals();
  /// `local[key]` with a computed key, which must not read what the other locals would.
  Value pick_local(const TraversalStep& step, const Scope* scope);
  Value local(size_t position);
  Value follow(Value value, std::span<const TraversalStep> steps, const Scope* scope);
  Value splat(const Value& value, const TraversalStep& step, std::span<const TraversalStep> each, const Scope* scope);

  // walk_calls.cpp
  Value walk(const FunctionCall& node, const Range& where, const Scope* scope);
  /// Calls `try`, `can` or `convert`.
  Value call_on_expressions(const FunctionCall& node, const call::Function& function, const Range& where,
                            const Scope* scope);
  Value attempt(const FunctionCall& node, const Range& where, const Scope* scope);
  Value succeeds(const FunctionCall& node, const Range& where, const Scope* scope);

  // walk_loops.cpp
  Value walk(const For& node, const Range& where, const Scope* scope);
  /// Calls `turn` with each key and element of a known collection.
  void iterate(const Value& collection, const Range& where, FunctionRef<void(const Value&, const Value&)> turn);

  const Module* module_;
  const call::Library* library_;
  EvaluatorOptions options_;
  Context context_;
  DryReader dry_reader_;
  /// A local may come out differently for each reader and each way of treating absence.
  std::map<std::tuple<size_t, const Reader*, Absence>, LocalState> locals_;
  /// The position of the local that is being evaluated.
  size_t defining_ = SIZE_MAX;
  /// The strongest mark of any input so far inside the innermost `try` or `can`.
  Mark seen_;
  size_t depth_ = 0;
  Budget turns_{limits::kLoopTurns, "loops run for too long", "turns"};
  ValueBudget budget_;
};

}  // namespace inlay::hcl
