#include "hcl/walker.h"

#include "base/limits.h"
#include "call/call.h"
#include "hcl/hcl.h"
#include "hcl/operators.h"
#include "typing/typing.h"
#include "value/guard.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::hcl {
namespace {

/// Expressions inside one another, counted through the locals that they use.
constexpr size_t kDeepest = 6 * limits::kNesting;

/// HCL gives a conditional the type that both of its arms convert to.
Value unify_arms(const Value& taken, const Value& other, const Range& where) {
  const Type types[] = {typing::type_of(taken), typing::type_of(other)};
  if (types[0] == types[1]) return taken;
  if (const std::optional<Type> common = typing::unify(types)) return convert_at(taken, *common, where);
  Error error({.summary = "the two results of a conditional have different types",
               .detail = fmt::format("one is {:.200}, the other {:.200}", types[0].describe(), types[1].describe()),
               .hint = "give both the same type"});
  withhold(error, taken.deep_mark() | other.deep_mark(), where);
  throw Error(std::move(error));
}

}  // namespace

Value DryReader::read(const Reference& /*reference*/, const Site& site) {
  return Value::unknown({.lost_at = site.where});
}

Value DryReader::fail(const Error& error) { return Value::unknown({.lost_at = error.first().where}); }

Walker::Descent::Descent(Walker& walker, const Range& where)
    : budget_(walker.budget_), depth_(walker.depth_, walker.depth_ + 1) {
  ValueBudget::spend(1);
  if (walker.depth_ > kDeepest) refuse_past_limit("expressions are nested too deeply", kDeepest, "levels", where);
}

Walker::Walker(const Module* module, const call::Library* library, Reader* reader, EvaluatorOptions options)
    : module_(module), library_(library), options_(std::move(options)), context_{reader}, dry_reader_(reader) {}

Value Walker::evaluate(const Expr& expression, const Scope* scope) {
  if (const auto* constant = expression.as<Constant>()) return constant->value;
  const Descent descent(*this, expression.where);
  try {
    return std::visit([&](const auto& node) { return walk(node, expression.where, scope); }, expression.node);
  } catch (Error& error) {
    error.locate(expression.where);
    throw;
  }
}

Value Walker::evaluate_input(const Expr& expression, const Scope* scope) {
  Value value = evaluate(expression, scope);
  seen_ |= value.deep_mark();
  return value;
}

Value Walker::evaluate_required(const Type& type, const Expr& expression, const Scope* scope) {
  return require(evaluate_input(expression, scope), type, expression.where);
}

std::optional<Value> Walker::evaluate_dry(const Expr& expression, const Scope* scope) {
  const Override<Reader*> reader(context_.reader, &dry_reader_);
  const Override<Mark> seen(seen_, {});
  try {
    return evaluate(expression, scope);
  } catch (const Error& error) {
    if (!error.catchable() && error.cause() != Cause::kMistake) throw;
    return std::nullopt;
  }
}

void Walker::explore(FunctionRef<void()> step) const {
  if (context_.reader == nullptr || !context_.reader->explores()) return;
  try {
    step();
  } catch (const Error& error) {
    if (!error.catchable()) throw;
  }
}

Value Walker::walk(const Constant& node, const Range& /*where*/, const Scope* /*scope*/) { return node.value; }

Value Walker::walk(const TemplateExpr& node, const Range& /*where*/, const Scope* scope) {
  TextBuilder text;
  for (const ExprPtr& part : node.parts) text.append(evaluate_required(Type::string(), *part, scope));
  return call::normalized(std::move(text).finish());
}

Value Walker::walk(const Enclosed& node, const Range& /*where*/, const Scope* scope) {
  return evaluate(*node.inner, scope);
}

Value Walker::walk(const Unary& node, const Range& where, const Scope* scope) {
  return apply(node.op, evaluate_input(*node.operand, scope), where);
}

Value Walker::walk(const Chain& node, const Range& where, const Scope* scope) {
  Value result = evaluate_input(*node.first, scope);
  for (const auto& [op, operand] : node.links) {
    ValueBudget::spend(1);
    const Value right = evaluate_input(*operand, scope);
    ValueBudget::spend_on_bytes(std::min(bytes_to_read(result), bytes_to_read(right)));
    result = apply(op, result, right, where.through(operand->where));
  }
  return result;
}

Value Walker::walk(const Conditional& node, const Range& where, const Scope* scope) {
  Value condition = evaluate_required(Type::boolean(), *node.condition, scope);
  if (condition.is_pending()) return condition;
  if (condition.is_unknown()) {
    explore([&] { evaluate(*node.if_true, scope); });
    explore([&] { evaluate(*node.if_false, scope); });
    return opaque_from(condition, node.condition->where);
  }
  Value taken = evaluate(condition.as_bool() ? *node.if_true : *node.if_false, scope);
  const Expr& untaken = condition.as_bool() ? *node.if_false : *node.if_true;
  if (taken.is_known()) {
    // A template is a string, even one that would fail.
    const std::optional<Value> other =
        untaken.as<TemplateExpr>() != nullptr ? Value::text("") : evaluate_dry(untaken, scope);
    if (other) taken = unify_arms(taken, *other, where);
  }
  return chosen_by(taken, condition.mark().if_secret());
}

Value Walker::walk(const Tuple& node, const Range& /*where*/, const Scope* scope) {
  return Value::seq(vector_of<Value>(node.items, [&](const ExprPtr& item) { return evaluate(*item, scope); }));
}

Value Walker::walk(const ObjectExpr& node, const Range& where, const Scope* scope) {
  std::vector<Value> keys;
  std::vector<Value> values;
  for (const auto& [key, value] : node.items) {
    keys.push_back(evaluate_required(Type::string(), *key, scope));
    values.push_back(evaluate(*value, scope));
  }
  return guard(keys, Reach::kCopying, where, [&] {
    std::vector<Entry> entries;
    entries.reserve(keys.size());
    for (const Value& key : keys) entries.push_back({key.as_text(), std::move(values[entries.size()])});
    return Value::map(std::move(entries));
  });
}

Evaluator::Evaluator(const Module& module, const call::Library& library, Reader& reader, EvaluatorOptions options)
    : walker_(std::make_unique<Walker>(&module, &library, &reader, std::move(options))) {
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
