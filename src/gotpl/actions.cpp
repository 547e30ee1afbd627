#include <algorithm>

#include "base/functional.h"
#include "base/suggest.h"
#include "gotpl/interpreter.h"
#include "gotpl/printing.h"
#include "value/budget.h"
#include "value/guard.h"
#include "value/unknown.h"

namespace inlay::gotpl {
namespace {

/// Blocks and calls of templates inside one another.
constexpr size_t kDeepestBlocks = 2 * limits::kNesting;

Mark secret_of(const Value& decider) { return outer_mark(decider).if_secret(); }

/// What a `range` goes through.
class LoopTurns {
 public:
  LoopTurns(const Value& subject, size_t variables) : subject_(subject), type_(type_of(subject)) {
    if (type_.kind == GoType::Kind::kMap) {
      for (const Entry* member : members_of(subject)) members_.push_back(*member);
      ValueBudget::spend(count_ = members_.size());
    } else if (type_.kind == GoType::Kind::kSlice) {
      count_ = size_of(subject);
    } else if (type_.kind == GoType::Kind::kChannel || (type_.is_integer() && variables < 2)) {
      first_ = type_.is_integer() ? 0 : elements_of(subject).front().as_integer();
      const int64_t stop = (type_.is_integer() ? subject.content() : elements_of(subject).back()).as_integer();
      count_ = stop > first_ ? static_cast<uint64_t>(stop) - static_cast<uint64_t>(first_) : 0;
    } else if (type_.kind != GoType::Kind::kNil) {
      refuse_type(variables < 2 ? "a list, a map or a whole number" : "a list or a map", subject);
    }
  }

  uint64_t count() const { return count_; }

  Value key(size_t index) const {
    const bool is_map = type_.kind == GoType::Kind::kMap;
    return (is_map ? key_value(members_[index].key) : Value::integer(static_cast<int64_t>(index)))
        .marked(subject_.mark());
  }

  Value element(size_t index) const {
    if (type_.kind == GoType::Kind::kSlice) return elements_of(subject_)[index];
    if (type_.kind == GoType::Kind::kMap) return members_[index].value.marked(subject_.mark());
    Value number = Value::integer(first_ + static_cast<int64_t>(index)).marked(subject_.deep_mark());
    if (subject_.is_integer()) return number;
    return typed(type_.kind == GoType::Kind::kUint ? kUint64Type : kInt64Type, number);
  }

 private:
  const Value& subject_;
  const GoType& type_;
  /// A copy, since the loop may change a map that it goes through.
  std::vector<Entry> members_;
  uint64_t count_ = 0;
  int64_t first_ = 0;
};

}  // namespace

RenderedText render(const TemplateFile& file, const RenderInputs& inputs) {
  ValueBudget budget;
  const ValueBudget::InForce in_force(budget);
  try {
    return TemplateRunner(file, inputs).run();
  } catch (Error& error) {
    withhold(error, mark_of(file.source), Range::of(file.source, 0, 0));
    throw;
  }
}

TemplateRunner::TemplateRunner(const TemplateFile& file, const RenderInputs& inputs)
    : file_(file), functions_(*inputs.functions), state_(inputs, [this](const std::string& name, const Value& dot) {
        TextBuilder out;
        run_definition(name, dot, out);
        return std::move(out).finish();
      }) {}

RenderedText TemplateRunner::run() && {
  state_.control = mark_of(file_.source);
  const vars::Data& data = state_.inputs.data;
  const Value dot = decided_by(data.is_map() ? value_of_layer(data) : Value(), state_.inputs.unread_data);
  TextBuilder out;
  Frame frame{std::vector<Value>(file_.main.slots), out};
  frame.variables.front() = dot;
  run_body(file_.main.body, dot, frame);
  return {std::move(out).finish(), std::move(state_.files).finish(*state_.reader)};
}

void TemplateRunner::run_definition(const std::string& name, const Value& dot, TextBuilder& out) {
  const auto found = file_.definitions.find(name);
  if (found == file_.definitions.end()) {
    Suggester suggester(name);
    for (const auto& known : file_.definitions) suggester.consider(known.first);
    throw Error({.summary = "no template of that name is defined",
                 .detail = name,
                 .suggestion = suggester.best(),
                 .hint = R"(write {{ define "NAME" }}...{{ end }} in this file)"});
  }
  if (is_exploring_ && !explored_.insert(name).second) return;
  turns_.spend(1);
  ValueBudget::spend_on_bytes(found->second.slots * sizeof(Value));
  Frame frame{std::vector<Value>(found->second.slots), out};
  frame.variables.front() = dot;
  run_body(found->second.body, dot, frame);
  explored_.erase(name);
}

TemplateRunner::Flow TemplateRunner::run_body(std::span<const Action> body, const Value& dot, Frame& frame) {
  if (depth_ >= kDeepestBlocks) refuse_past_limit("a template's calls nest too deeply", kDeepestBlocks, "levels");
  const Override deeper(depth_, depth_ + 1);
  for (const Action& action : body) {
    // All that follows a `break` which a secret may have taken depends on that secret.
    const Override controlled(state_.control, state_.control | secret_of(frame.jump_decider));
    try {
      if (const Flow flow = run_action(action, dot, frame); flow != Flow::kNext) return flow;
    } catch (Error& error) {
      error.locate(action.pipeline.where);
      const bool is_dropped = is_exploring_ && error.catchable();
      if (!is_dropped && (!state_.inputs.recover || error.cause() == Cause::kLimit)) throw;
      if (!is_dropped) state_.inputs.recover(error);
      if (const Flow flow = skip_failed(action, dot, frame); flow != Flow::kNext) return flow;
    }
  }
  return Flow::kNext;
}

TemplateRunner::Flow TemplateRunner::run_action(const Action& action, const Value& dot, Frame& frame) {
  ValueBudget::spend(1);
  switch (action.kind) {
    case Action::Kind::kText: frame.out.append(action.text, state_.control); break;
    case Action::Kind::kPrint: run_print(action, dot, frame); break;
    case Action::Kind::kIf:
    case Action::Kind::kWith: return run_choice(action, dot, frame);
    case Action::Kind::kRange: return run_range(action, dot, frame);
    case Action::Kind::kTemplate:
      run_definition(action.text, evaluate_and_set(action.pipeline, dot, frame), frame.out);
      break;
    case Action::Kind::kBreak: return Flow::kBreak;
    case Action::Kind::kContinue: return Flow::kContinue;
  }
  return Flow::kNext;
}

void TemplateRunner::run_print(const Action& action, const Value& dot, Frame& frame) {
  const Value result = evaluate_and_set(action.pipeline, dot, frame);
  if (!action.pipeline.targets.empty()) return;
  const Value value = state_.snapshot(evaluated(result)).marked(state_.control);
  if (!value.is_wholly_known())
    return print_unresolved(action, value.is_known() ? opaque_from(value, action.pipeline.where) : value, frame);
  print_result(value, frame.out);
}

TemplateRunner::Flow TemplateRunner::run_choice(const Action& action, const Value& dot, Frame& frame) {
  const Value given = evaluate_and_set(action.pipeline, dot, frame);
  const bool is_filled_layer = has_role(given, OwnType::Role::kLayer);
  const Value subject = is_filled_layer ? given : state_.current(given);
  if (!subject.is_known()) return skip(action, subject, dot, frame);
  const Mark secret = secret_of(subject);
  const Override controlled(state_.control, state_.control | secret);
  if (secret.secret()) frame.out.append("", secret);
  const Flow flow = is_filled_layer || is_true(subject)
                        ? run_body(action.body, action.kind == Action::Kind::kWith ? subject : dot, frame)
                        : run_body(action.otherwise, dot, frame);
  if (secret.secret()) apply_doubt(effects_of(action), subject, frame);
  return flow;
}

TemplateRunner::Flow TemplateRunner::run_range(const Action& action, const Value& dot, Frame& frame) {
  const Value subject = state_.current(evaluated(evaluate(action.pipeline, dot, frame)));
  for (const size_t slot : action.pipeline.targets) frame.variables[slot] = subject;
  if (!subject.is_known()) return skip(action, subject, dot, frame);
  const Mark secret = secret_of(subject);
  const Override controlled(state_.control, state_.control | secret);
  if (secret.secret()) frame.out.append("", secret);
  const Flow flow = run_turns(action, subject, frame) ? Flow::kNext : run_body(action.otherwise, dot, frame);
  if (secret.secret()) apply_doubt(effects_of(action), subject, frame);
  return flow;
}

bool TemplateRunner::run_turns(const Action& action, const Value& subject, Frame& frame) {
  const std::vector<size_t>& targets = action.pipeline.targets;
  const LoopTurns turns(subject, targets.size());
  const Override own_jumps(frame.jump_decider, Value());
  for (size_t index = 0; index < turns.count(); ++index) {
    turns_.spend(1);
    const Value element = turns.element(index);
    if (!targets.empty()) frame.variables[targets.back()] = element;
    if (targets.size() == 2) frame.variables[targets.front()] = turns.key(index);
    state_.loop_path.push_back(index);
    const Flow flow = run_body(action.body, element, frame);
    state_.loop_path.pop_back();
    // With no `break` in the loop, the next turn is no guess, and its reads need not wait for another round.
    if (flow == Flow::kBreak || (flow == Flow::kUndecided && action.has_break)) break;
    if (flow == Flow::kUndecided) apply_doubt(effects_of(action), Value(frame.jump_decider), frame);
  }
  if (!frame.jump_decider.is_null() || frame.jump_decider.has_secret())
    apply_doubt(effects_of(action), Value(frame.jump_decider), frame);
  return turns.count() > 0;
}

TemplateRunner::Flow TemplateRunner::skip(const Action& action, const Value& subject, const Value& dot, Frame& frame) {
  const bool explores = subject.is_unknown() && state_.reader->explores();
  const Value undecided = decided_by({}, subject);
  const Effects& effects = effects_of(action);
  if (explores) {
    TextBuilder dropped;
    for (const std::vector<Action>* body : {&action.body, &action.otherwise}) {
      ValueBudget::spend_on_bytes(frame.variables.size() * sizeof(Value));
      Frame copy{frame.variables, dropped};
      const bool sets_dot = body == &action.body && action.kind != Action::Kind::kIf;
      const Value& inner_dot = action.kind == Action::Kind::kRange ? undecided : subject;
      // A later turn sees what an earlier one has assigned.
      if (action.kind == Action::Kind::kRange) {
        for (const size_t slot : action.pipeline.targets) copy.variables[slot] = undecided;
        apply_doubt(effects, subject, copy);
      }
      for (const Action& inner : *body) explore([&] { run_body({&inner, 1}, sets_dot ? inner_dot : dot, copy); });
    }
  }
  print_unresolved(action, undecided, frame);
  apply_doubt(effects, subject, frame);
  return effects.jumps && !explores ? Flow::kUndecided : Flow::kNext;
}

TemplateRunner::Flow TemplateRunner::skip_failed(const Action& action, const Value& dot, Frame& frame) {
  const Value unknown = Value::unknown({.lost_at = action.pipeline.where});
  for (const size_t slot : action.pipeline.targets) frame.variables[slot] = unknown;
  return skip(action, unknown, dot, frame);
}

void TemplateRunner::print_unresolved(const Action& action, const Value& unresolved, Frame& frame) const {
  const auto& in_place_of = state_.inputs.in_place_of;
  frame.out.append(in_place_of && unresolved.is_unknown() ? in_place_of(action, unresolved).marked(state_.control)
                                                          : unresolved);
}

void TemplateRunner::explore(FunctionRef<void()> body) {
  const Override exploring(is_exploring_, true);
  const Override deeper(depth_, depth_ + 1);
  const Override path(state_.loop_path, state_.loop_path);
  const Override running(explored_, explored_);
  try {
    body();
  } catch (const Error& error) {
    if (!error.catchable()) throw;
  }
}

}  // namespace inlay::gotpl
