#include "hcl/evaluator.h"

#include "hcl/operators.h"
#include "hcl/walker.h"

namespace inlay::hcl {

Evaluator::Evaluator(const Module& module, const call::Library& library, Reader& reader, Dialect dialect)
    : walker_(std::make_unique<Walker>(&module, &library, &reader, std::move(dialect))) {
  std::vector<Diagnostic> faults;
  for (const auto& [variable, condition, message] : module.validations()) {
    const Value holds = require(evaluate(*condition), Type::boolean(), condition->where);
    if (!holds.is_known() || holds.as_bool()) continue;
    faults.push_back({.summary = "a variable's value fails its validation",
                      .where = condition->where,
                      .detail = require(evaluate_constant(*message), Type::string(), message->where).as_text(),
                      .hint = "give it another value with -var or -var-file",
                      .notes = {fmt::format("the variable is \"{}\"", variable)}});
  }
  if (!faults.empty()) throw Error::all(std::move(faults));
}

Evaluator::~Evaluator() = default;

Value Evaluator::evaluate(const Expr& expression, const Scope* scope) { return walker_->evaluate(expression, scope); }

Value Evaluator::evaluate_as(const Type& type, const Expr& expression, const Scope* scope) {
  return convert_at(evaluate(expression, scope), type, expression.where);
}

Value Evaluator::expand(const Block& block, const Scope* scope, FunctionRef<void(const BlockInstance&)> visit) {
  return walker_->expand(block, scope, visit);
}

void Evaluator::check_unused_locals() { walker_->check_unused_locals(); }

Value evaluate_constant(const Expr& expression) {
  return Walker(nullptr, nullptr, nullptr, {}).evaluate(expression, nullptr);
}

}  // namespace inlay::hcl
