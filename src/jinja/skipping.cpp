#include <algorithm>
#include <set>

#include "jinja/interpreter.h"

/// What happens to code that Pending or Unknown keeps from running. If it can only print, the round goes on without it
/// and finds more to fetch. Otherwise what follows might run on a wrong state, and fetch on a guess.
namespace inlay::jinja {
namespace {

/// Proves that code changes nothing but the names of its own scope.
class Prover {
 public:
  Prover(Interpreter& interpreter, Frame& scope) : interpreter_(interpreter), scope_(&scope) {}

  bool only_prints(const Expression* expression) {
    if (expression == nullptr) return true;
    const Descent descent;
    spend(1);
    if (expression->mutates) return false;
    if (expression->kind == Expression::Kind::kCall && !is_harmless_callee(*expression->operands[0])) return false;
    return std::ranges::all_of(expression->operands, [&](const Expression* operand) { return only_prints(operand); }) &&
           std::ranges::all_of(expression->arguments,
                               [&](const Argument& argument) { return only_prints(argument.value); });
  }

  bool only_prints(const Branch& branch) { return only_prints(branch.condition) && only_prints(branch.body); }

  bool only_prints(const Statements& body) {
    const Descent descent;
    return std::ranges::all_of(body, [&](const Statement* statement) { return only_prints(*statement); });
  }

  bool only_prints(const Statement& statement) {
    spend(1);
    if (statement.kind == Statement::Kind::kBreak || statement.kind == Statement::Kind::kContinue)
      return open_loops_ > 0;
    if (statement.kind >= Statement::Kind::kBlock || sets_an_attribute(statement.target)) return false;
    const Override loops(open_loops_, open_loops_ + (statement.kind == Statement::Kind::kFor ? 1 : 0));
    return only_prints(statement.value) && only_prints(statement.condition) && only_prints(statement.body) &&
           only_prints(statement.otherwise) &&
           std::ranges::all_of(statement.branches, [&](const Branch& branch) { return only_prints(branch); }) &&
           std::ranges::all_of(statement.bindings,
                               [&](const Binding& binding) { return only_prints(binding.value); }) &&
           std::ranges::all_of(statement.parameters,
                               [&](const MacroParameter& one) { return only_prints(one.fallback); });
  }

 private:
  static bool sets_an_attribute(const Expression* target) {
    return target != nullptr &&
           (target->kind == Expression::Kind::kAttribute || std::ranges::any_of(target->operands, sets_an_attribute));
  }

  /// Of Salt's functions, only `defaults.merge`, `slsutil.update` and their kin change an argument.
  static bool may_merge_in_place(const Expression& callee) {
    const Object& name = callee.kind == Expression::Kind::kAttribute ? callee.literal : callee.operands[1]->literal;
    return !name.is_text() || name.as_text().ends_with("merge") || name.as_text().ends_with("update");
  }

  Object named(const Expression& expression) {
    if (expression.kind != Expression::Kind::kName) return {};
    return or_none(interpreter_.find_name(expression.name, *scope_));
  }

  static Object or_none(const std::optional<Slot>& slot) { return slot ? slot->unobserved() : Object(); }

  bool is_harmless_callee(const Expression& callee) {
    if (callee.kind == Expression::Kind::kName)
      return is_harmless(or_none(interpreter_.find_callee(callee.name, *scope_)));
    if (callee.kind != Expression::Kind::kAttribute && callee.kind != Expression::Kind::kItem) return false;
    const Expression* root = &callee;
    while (root->kind == Expression::Kind::kAttribute || root->kind == Expression::Kind::kItem)
      root = root->operands[0];
    if (interpreter_.dialect() == Dialect::kSalt && root->name == "salt") return !may_merge_in_place(callee);
    const Object owner = named(*callee.operands[0]);
    if (auto* attributes = owner.special<NamedAttributes>()) {
      return is_harmless(or_none(attributes->attribute(callee.name)));
    }
    return is_known_method(callee.name) || callee.name == "cycle";
  }

  bool is_harmless(const Object& callee) {
    if (const auto* function = callee.special<BuiltinFunction>())
      return function->builtin.trait != Builtin::Trait::kMutates;
    const auto* macro = callee.special<Macro>();
    if (macro == nullptr) return callee.special<SourceFunction>() != nullptr;
    if (!entered_.insert(macro).second) return true;
    const Override scope(scope_, macro->closure.get());
    return only_prints(macro->definition.body) &&
           std::ranges::all_of(macro->definition.parameters,
                               [&](const MacroParameter& one) { return only_prints(one.fallback); });
  }

  Interpreter& interpreter_;
  Frame* scope_;
  size_t open_loops_ = 0;
  std::set<const Macro*> entered_;
};

using Visitor = FunctionRef<void(std::string_view)>;

void for_each_name(const Expression& target, Visitor visit) {
  if (target.kind == Expression::Kind::kName) visit(target.name);
  if (target.kind != Expression::Kind::kTuple) return;
  for (const Expression* part : target.operands) for_each_name(*part, visit);
}

/// The names that branches may set in the scope around them.
void for_each_assigned(std::span<const Branch> branches, Visitor visit) {
  for (const Branch& branch : branches) {
    spend(branch.body.size());
    for (const Statement* statement : branch.body) {
      if (statement->kind == Statement::Kind::kMacro) visit(statement->name);
      if (statement->kind != Statement::Kind::kFor && statement->target != nullptr)
        for_each_name(*statement->target, visit);
      for_each_assigned(statement->branches, visit);
    }
  }
}

/// A branch that may never run can hold a filter that inlay lacks.
bool ends_exploring(const Error& error) { return !error.catchable() && error.cause() != Cause::kMistake; }

}  // namespace

bool Interpreter::explores(const Object& unresolved) const {
  return unresolved.kind() == Object::Kind::kUnknown && environment_.context.reader->explores();
}

void Interpreter::explore(const void* code, FunctionRef<void()> body) {
  if (std::ranges::find(explored_, code) != explored_.end()) return;
  const Override explored(explored_, explored_);
  explored_.push_back(code);
  try {
    body();
  } catch (const UndefinedUse&) {
    return;
  } catch (const TracedError& traced) {
    if (ends_exploring(traced.error)) throw;
  } catch (const Error& error) {
    if (ends_exploring(error)) throw;
  }
}

void Interpreter::skip_change(const Object& unresolved) const {
  if (!explores(unresolved)) throw RoundOver{unresolved};
}

Object Interpreter::skip(const Object& unresolved, std::span<const Expression* const> expressions, Frame& scope) {
  Prover prover(*this, scope);
  for (const Expression* expression : expressions) {
    if (explores(unresolved)) {
      explore(expression, [&] { evaluate(*expression, scope); });
    } else if (!prover.only_prints(expression)) {
      skip_change(unresolved);
    }
  }
  return unresolved;
}

void Interpreter::skip(const Object& unresolved, std::span<const Branch> branches, Frame& scope) {
  Prover prover(*this, scope);
  for (const Branch& branch : branches) {
    const Expression* condition = &branch == branches.data() ? nullptr : branch.condition;
    if (explores(unresolved)) {
      Output unused(dialect());
      if (condition != nullptr) explore(condition, [&] { evaluate(*condition, scope); });
      explore(&branch.body, [&] { execute(branch.body, *make<Frame>(&scope), unused); });
    } else if (!prover.only_prints(condition) || !prover.only_prints(branch.body)) {
      skip_change(unresolved);
    }
  }
  for_each_assigned(branches, [&](std::string_view name) { scope.names.set(name, unresolved); });
}

void Interpreter::check_skippable(const Object& unresolved, const Statement& loop, Frame& scope) {
  if (!Prover(*this, scope).only_prints(loop)) skip_change(unresolved);
}

void Interpreter::skip_loop(const Object& unresolved, const Statement& loop, Frame& scope) {
  if (!explores(unresolved)) return check_skippable(unresolved, loop, scope);
  Output unused(dialect());
  explore(&loop.body, [&] {
    const Ref<Frame> inner = make<Frame>(&scope);
    assign(*loop.target, unresolved, *inner);
    inner->names.set("loop", unresolved);
    if (loop.condition != nullptr) evaluate(*loop.condition, *inner);
    execute(loop.body, *inner, unused);
  });
  explore(&loop.otherwise, [&] { execute(loop.otherwise, *make<Frame>(&scope), unused); });
}

void Interpreter::mark_assigned(const Statement& statement, Mark mark, Frame& scope) {
  for_each_assigned(statement.branches, [&](std::string_view name) {
    if (const std::optional<Slot> value = find_name(name, scope)) scope.names.set(name, value->marked(mark));
  });
}

}  // namespace inlay::jinja
