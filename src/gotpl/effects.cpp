#include "base/functional.h"
#include "gotpl/interpreter.h"
#include "value/budget.h"

namespace inlay::gotpl {

const Effects& TemplateRunner::effects_of(const Action& action) {
  if (const auto known = effects_.find(&action); known != effects_.end()) return known->second;
  Effects effects;
  if (action.kind == Action::Kind::kRange && action.pipeline.assigns) effects.variables = action.pipeline.targets;
  for (const Action& inner : action.body) add_effects(inner, effects);
  if (action.kind == Action::Kind::kRange) effects.jumps = false;
  for (const Action& inner : action.otherwise) add_effects(inner, effects);
  return effects_[&action] = std::move(effects);
}

void TemplateRunner::add_effects(const Action& action, Effects& effects) {
  add_effects(action.pipeline, effects);
  if (action.kind == Action::Kind::kTemplate) effects.add(effects_of_templates());
  effects.jumps = effects.jumps || action.kind == Action::Kind::kBreak || action.kind == Action::Kind::kContinue;
  if (!action.body.empty() || !action.otherwise.empty()) effects.add(effects_of(action));
}

void TemplateRunner::add_effects(const Pipeline& pipeline, Effects& effects) {
  if (pipeline.assigns)
    effects.variables.insert(effects.variables.end(), pipeline.targets.begin(), pipeline.targets.end());
  for (const Invocation& command : pipeline.commands) {
    const Operand& first = command.operands.front();
    if (first.function == "writeToFile") effects.writes.emplace(first.where.begin, command.operands);
    for (const Operand& operand : command.operands) add_effects(operand, effects);
  }
}

void TemplateRunner::add_effects(const Operand& operand, Effects& effects) {
  ValueBudget::spend(1);
  add_effects(operand.pipeline, effects);
  // What is declared in parentheses lasts beyond them.
  effects.variables.insert(effects.variables.end(), operand.pipeline.targets.begin(), operand.pipeline.targets.end());
  add_effects_of_call(operand.fields.empty() ? operand.function : operand.fields.back(), effects);
  if (operand.function == "executeTemplate") effects.add(effects_of_templates());
}

/// A call of one definition counts as a call of all, which spares following the calls.
const Effects& TemplateRunner::effects_of_templates() {
  if (effects_of_templates_) return *effects_of_templates_;
  effects_of_templates_.emplace();
  // What is noted meanwhile lacks the effects of its calls, so it is dropped again.
  const Override provisional(effects_, {});
  Effects all;
  for (const auto& [name, definition] : file_.definitions) {
    for (const Action& action : definition.body) add_effects(action, all);
  }
  all.variables.clear();
  return effects_of_templates_.emplace(std::move(all));
}

void TemplateRunner::apply_doubt(const Effects& effects, const Value& decider, Frame& frame) {
  ValueBudget::spend(effects.variables.size());
  for (const size_t slot : effects.variables) frame.variables[slot] = decided_by(frame.variables[slot], decider);
  if (effects.jumps) frame.jump_decider = decided_by(frame.jump_decider, decider);
  state_.doubt(effects, decider);
}

}  // namespace inlay::gotpl
