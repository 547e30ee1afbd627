#include <algorithm>
#include <array>

#include "jinja/interpreter.h"

namespace inlay::jinja {
namespace {

/// The parts of `value` for a target of `count` names, as a list; or Pending or Unknown.
Object unpacked(const Slot& value, size_t count, const Place& place) {
  return guard(place, OnUndefined::kThrow, [&] {
    const Object whole = look(value);
    Object parts = whole.is_sequence() ? whole : Object::list(iterate(whole));
    if (parts.items().size() != count) {
      throw Error({.summary = "the names and the values do not match in number",
                   .detail = fmt::format("names: {}, values: {}", count, parts.items().size()),
                   .hint = "to go through the keys and values of a dict, write dict.items()"});
    }
    return parts;
  });
}

/// `may_jump` says whether it holds a `break` or `continue` of the loop around it.
bool may_jump(const Statement* statement) {
  spend(1);
  if (statement->kind == Statement::Kind::kBreak || statement->kind == Statement::Kind::kContinue) return true;
  if (statement->kind == Statement::Kind::kWith) return std::ranges::any_of(statement->body, may_jump);
  return std::ranges::any_of(statement->branches,
                             [](const Branch& branch) { return std::ranges::any_of(branch.body, may_jump); });
}

bool is_plain_combine(const Expression& filter) {
  return filter.kind == Expression::Kind::kFilter && filter.builtin != nullptr && filter.builtin->name() == "combine" &&
         filter.arguments.size() == 1 && filter.arguments.front().passing == Argument::Passing::kByPosition;
}

/// Says whether a `set` has the form `ns.name = ns.name + more`, or the same with `~ more` or `| combine(more)`.
bool extends_its_target(const Statement& set) {
  const Expression& sum = *set.value;
  const bool adds = sum.kind == Expression::Kind::kConcatenate || is_plain_combine(sum) ||
                    (sum.kind == Expression::Kind::kArithmetic && sum.operation == Arithmetic::kAdd);
  if (!adds || set.target->kind != Expression::Kind::kAttribute) return false;
  const Expression& first = *sum.operands[0];
  return first.kind == Expression::Kind::kAttribute && first.name == set.target->name &&
         first.operands[0]->kind == Expression::Kind::kName && first.operands[0]->name == set.target->operands[0]->name;
}

[[noreturn]] void throw_misfit(const Statement& macro, const std::string& fault) {
  throw Error({.summary = "the arguments do not fit the macro",
               .detail = fmt::format("`{}` {}", macro.name, fault),
               .hint = "compare the call with the macro's definition"});
}

bool has_parameter(const Statement& macro, std::string_view name) {
  return std::ranges::find(macro.parameters, name, &MacroParameter::name) != macro.parameters.end();
}

/// Sets the parameters that were passed, and `varargs`, `kwargs` and `caller`.
void bind_arguments(const Statement& macro, const CallArguments& arguments, Table& names) {
  const size_t count = std::min(macro.parameters.size(), arguments.positional.size());
  for (size_t i = 0; i < count; ++i) names.set(macro.parameters[i].name, arguments.positional[i]);
  Items rest(arguments.positional.begin() + static_cast<ptrdiff_t>(count), arguments.positional.end());
  if (macro.takes_rest && !has_parameter(macro, "varargs")) {
    names.set("varargs", Object::tuple(std::move(rest)));
  } else if (!rest.empty()) {
    throw_misfit(macro, fmt::format("takes at most {}, and is given {}", count, arguments.positional.size()));
  }

  Table options;
  for (const Pair& pair : arguments.named) {
    const std::string_view name = look(pair.key).as_text();
    if (has_parameter(macro, name) || (macro.takes_caller && name == "caller")) {
      if (names.find(name) != nullptr) throw_misfit(macro, fmt::format("is given `{}` twice", name));
      names.add(pair.key, pair.value);
    } else if (macro.takes_options) {
      options.add(pair.key, pair.value);
    } else {
      throw_misfit(macro, fmt::format("takes no `{}`", name));
    }
  }
  if (macro.takes_options && !has_parameter(macro, "kwargs")) {
    names.set("kwargs", Object::dict(std::move(options)).marked(meter.observed));
  }
}

Object not_passed(std::string_view name, const Place& place) {
  return undefined({.summary = "an argument is missing",
                    .where = place.range(),
                    .detail = fmt::format("the macro uses `{}`, which this call does not pass", name),
                    .hint = "pass it, or give it a default in the macro"});
}

}  // namespace

Interpreter::Flow Interpreter::execute(const Statements& body, Frame& scope, Output& out) {
  const Descent descent;
  for (const Statement* statement : body) {
    try {
      spend(1);
      const Flow flow = execute(*statement, scope, out);
      if (!jumps_.empty()) control_ |= jumps_;
      if (flow != Flow::kNext) return flow;
    } catch (Error& error) {
      error.locate(statement->place.range());
      throw;
    }
  }
  return Flow::kNext;
}

Interpreter::Flow Interpreter::execute(const Statement& statement, Frame& scope, Output& out) {
  switch (statement.kind) {
    case Statement::Kind::kText:
      if (!out.muted) out.write(statement.name, control_);
      break;
    case Statement::Kind::kPrint:
    case Statement::Kind::kCall: execute_print(statement, scope, out); break;
    case Statement::Kind::kDo: evaluate(*statement.value, scope); break;
    case Statement::Kind::kIf: return execute_if(statement, scope, out);
    case Statement::Kind::kFor: run_loop(statement, evaluate(*statement.value, scope), 0, scope, out); break;
    case Statement::Kind::kBreak: return Flow::kBreak;
    case Statement::Kind::kContinue: return Flow::kContinue;
    case Statement::Kind::kSet: execute_set(statement, scope); break;
    case Statement::Kind::kCapture: execute_capture(statement, scope, out); break;
    case Statement::Kind::kWith: return execute_with(statement, scope, out);
    case Statement::Kind::kMacro:
      scope.names.set(statement.name, make_special<Macro>(statement, &scope).marked(control_));
      break;
    case Statement::Kind::kBlock: execute_block(statement, scope, out); break;
    case Statement::Kind::kExtends: execute_extends(statement, scope, out); break;
    case Statement::Kind::kInclude: execute_include(statement, scope, out); break;
    case Statement::Kind::kImport: execute_import(statement, scope); break;
  }
  return Flow::kNext;
}

// A loop that builds a list, a dict or a text in a namespace would copy it in each turn. So it grows in place while
// nothing but the namespace holds it.
void Interpreter::execute_set(const Statement& statement, Frame& scope) {
  const Expression& sum = *statement.value;
  if (!extends_its_target(statement)) return assign(*statement.target, evaluate(sum, scope), scope);
  const bool joins = sum.kind == Expression::Kind::kConcatenate;
  const bool combines = sum.kind == Expression::Kind::kFilter;
  const Object head = evaluate(*sum.operands[0], scope);
  const Object tail = joins ? concatenate(std::span(sum.operands).subspan(1), scope)
                            : evaluate(combines ? *sum.arguments.front().value : *sum.operands[1], scope);
  const Object owner = evaluate(*statement.target->operands[0], scope);
  const auto* space = owner.special<Namespace>();
  const Slot* held = space != nullptr ? space->table.find(statement.target->name) : nullptr;
  const bool is_unshared = held != nullptr && head.cell() != nullptr && held->unobserved().cell() == head.cell() &&
                           head.cell()->holders() == 2 && !head.is_variable();
  const auto grown = [&]() -> Object {
    const bool suits_operator = combines == head.is_dict();
    if (is_unshared && suits_operator && head.extend(tail)) return head.marked(tail.mark());
    if (joins) return concatenated(std::array{head, tail});
    if (combines) return run(*sum.builtin, {{head, tail}}, sum.place);
    return guard(sum.place, OnUndefined::kThrow, [&] { return calculate(Arithmetic::kAdd, head, tail); });
  };
  assign(*statement.target, grown(), scope);
}

void Interpreter::execute_print(const Statement& statement, Frame& scope, Output& out) {
  if (out.muted) return;
  try {
    Object value;
    if (statement.kind == Statement::Kind::kCall) {
      const Object caller = make_special<Macro>(statement, &scope);
      value = evaluate_call(*statement.value, scope, &caller);
    } else {
      value = evaluate(*statement.value, scope);
    }
    value.add_mark(control_);
    out.print(value, statement.value->place);
  } catch (const UndefinedUse& use) {
    // Going on lets one run name every missing secret. Inside a value, a `default` may still catch it.
    if (!is_absence(use.value) || open_values_ > 0) throw;
    out.print(from_value(environment_.context.reader->fail(describe_undefined(use.value))), statement.place);
  }
}

Interpreter::Flow Interpreter::execute_if(const Statement& statement, Frame& scope, Output& out) {
  const Override control(control_, control_);
  const size_t printed_before = out.count();
  Mark deciding;
  Flow flow = Flow::kNext;
  for (size_t i = 0; i < statement.branches.size(); ++i) {
    const Branch& branch = statement.branches[i];
    const Object decision = branch.condition != nullptr ? decide(*branch.condition, scope) : Object::boolean(true);
    deciding |= decision.mark();
    control_ |= deciding;
    if (decision.is_unresolved()) {
      skip(decision, std::span(statement.branches).subspan(i), scope);
      out.print(decision, statement.place);
      return flow;
    }
    if (!truth(decision)) continue;
    flow = execute(branch.body, scope, out);
    break;
  }
  if (deciding.empty()) return flow;
  if (out.count() == printed_before) out.note_silence(deciding);
  mark_assigned(statement, deciding, scope);
  if (may_jump(&statement)) jumps_ |= deciding;
  return flow;
}

Interpreter::Flow Interpreter::execute_with(const Statement& statement, Frame& scope, Output& out) {
  const Ref<Frame> inner = make<Frame>(&scope);
  for (const Binding& binding : statement.bindings) assign(*binding.target, evaluate(*binding.value, scope), *inner);
  return execute(statement.body, *inner, out);
}

void Interpreter::execute_capture(const Statement& statement, Frame& scope, Output& out) {
  if (statement.target == nullptr && out.muted) return;
  Output inner(dialect());
  execute(statement.body, *make<Frame>(&scope), inner);
  const Override captured(captured_, std::move(inner).finish());
  const Object value = evaluate(*statement.value, scope);
  if (statement.target != nullptr) {
    assign(*statement.target, value, scope);
  } else {
    out.print(value.marked(control_), statement.place);
  }
}

void Interpreter::assign(const Expression& target, const Slot& value, Frame& scope) {
  if (target.kind == Expression::Kind::kName) return scope.names.set(target.name, value.marked(control_));
  if (target.kind == Expression::Kind::kTuple) {
    const Object parts = unpacked(value, target.operands.size(), target.place);
    for (size_t i = 0; i < target.operands.size(); ++i) {
      assign(*target.operands[i], parts.is_unresolved() ? parts : parts.items()[i].marked(parts.mark()), scope);
    }
    return;
  }
  const Object owner = evaluate(*target.operands[0], scope);
  const Object result = guard(target.place, OnUndefined::kThrow, [&] {
    auto* space = look(owner).special<Namespace>();
    if (space == nullptr) {
      throw Error({.summary = "only the attributes of a namespace can be set",
                   .hint = "make one with namespace(), or change a dict with update()"});
    }
    space->table.set(target.name, value.marked(control_ | owner.mark()));
    return Object();
  });
  if (result.is_unresolved()) skip_change(result);
}

std::optional<Slot> Macro::attribute(std::string_view name) {
  if (name == "name") return Object::view(definition.name);
  if (name == "catch_varargs") return Object::boolean(definition.takes_rest);
  if (name == "catch_kwargs") return Object::boolean(definition.takes_options);
  if (name == "caller") return Object::boolean(definition.takes_caller);
  if (name != "arguments") return std::nullopt;
  return Object::tuple(vector_of<Slot>(definition.parameters,
                                       [&](const MacroParameter& parameter) { return Object::view(parameter.name); }));
}

Slot Macro::call(Interpreter& interpreter, CallArguments& arguments, const Place& place) {
  observe(definition.place.source->mark);
  return interpreter.call_macro(definition, *closure, arguments, place);
}

Object Interpreter::call_macro(const Statement& macro, Frame& closure, const CallArguments& arguments,
                               const Place& place) {
  const Ref<Frame> scope = make<Frame>(&closure);
  bind_arguments(macro, arguments, scope->names);
  const Override control(control_, control_ | macro.place.source->mark);
  const auto describe = [&] { return fmt::format("in the macro called at {}", place.range().place()); };
  return within(describe, [&] {
    for (const MacroParameter& parameter : macro.parameters) {
      if (scope->names.find(parameter.name) != nullptr) continue;
      const bool has_default = parameter.fallback != nullptr;
      scope->names.set(parameter.name,
                       has_default ? evaluate(*parameter.fallback, *scope) : not_passed(parameter.name, place));
    }
    if (macro.takes_caller && macro.kind == Statement::Kind::kMacro && scope->names.find("caller") == nullptr) {
      scope->names.set("caller", not_passed("caller", place));
    }
    Output out(dialect());
    execute(macro.body, *scope, out);
    return std::move(out).finish();
  });
}

}  // namespace inlay::jinja
