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
  if (action.kind == Action::Kind::kTemplate) add_effects_of_templates(effects);
  effects.jumps = effects.jumps || action.kind == Action::Kind::kBreak || action.kind == Action::Kind::kContinue;
  if (action.body.empty() && action.otherwise.empty()) return;
  const Effects& inner = effects_of(action);
  effects.variables.insert(effects.variables.end(), inner.variables.begin(), inner.variables.end());
  effects.scratch = effects.scratch || inner.scratch;
  effects.dicts = effects.dicts || inner.dicts;
  effects.jumps = effects.jumps || inner.jumps;
}

void TemplateRunner::add_effects(const Pipeline& pipeline, Effects& effects) {
  if (pipeline.assigns)
    effects.variables.insert(effects.variables.end(), pipeline.targets.begin(), pipeline.targets.end());
  for (const Invocation& command : pipeline.commands) {
    for (const Operand& operand : command.operands) add_effects(operand, effects);
  }
}

void TemplateRunner::add_effects(const Operand& operand, Effects& effects) {
  ValueBudget::spend(1);
  add_effects(operand.pipeline, effects);
  add_effects_of_call(operand.fields.empty() ? operand.function : operand.fields.back(), effects);
  if (operand.function == "executeTemplate") add_effects_of_templates(effects);
}

/// A call of one definition counts as a call of all, which spares following the calls.
void TemplateRunner::add_effects_of_templates(Effects& effects) {
  if (!effects_of_templates_) {
    effects_of_templates_.emplace();
    Effects all;
    for (const auto& [name, definition] : file_.definitions) {
      for (const Action& action : definition.body) add_effects(action, all);
    }
    effects_of_templates_ = std::move(all);
    // What was noted meanwhile lacks these effects.
    for (auto& [action, noted] : effects_) add_effects_of_templates(noted);
  }
  effects.scratch = effects.scratch || effects_of_templates_->scratch;
  effects.dicts = effects.dicts || effects_of_templates_->dicts;
}

void TemplateRunner::apply_doubt(const Effects& effects, const Value& decider, Frame& frame) {
  ValueBudget::spend(effects.variables.size());
  for (const size_t slot : effects.variables) frame.variables[slot] = decided_by(frame.variables[slot], decider);
  if (effects.jumps) frame.jump_decider = decided_by(frame.jump_decider, decider);
  state_.doubt(effects, decider);
}

}  // namespace inlay::gotpl
