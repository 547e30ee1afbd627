#include "jinja/data_objects.h"
#include "jinja/guard.h"
#include "jinja/interpreter.h"

namespace inlay::jinja {
namespace {

/// An argument that is evaluated only if it is used, so that a fallback is never fetched on a guess.
class OnDemand final : public Lazy {
 public:
  OnDemand(Interpreter& interpreter, const Expression& expression, Frame& scope)
      : interpreter_(interpreter), expression_(expression), scope_(&scope) {}

 private:
  Object compute() override { return interpreter_.evaluate(expression_, *scope_); }

  Interpreter& interpreter_;
  const Expression& expression_;
  Ref<Frame> scope_;
};

bool holds(Expression::Comparison comparison, const Object& a, const Object& b) {
  using enum Expression::Comparison;
  switch (comparison) {
    case kEqual: return equal(a, b);
    case kNotEqual: return !equal(a, b);
    case kLess: return order(a, b) < 0;
    case kLessOrEqual: return order(a, b) <= 0;
    case kGreater: return order(a, b) > 0;
    case kGreaterOrEqual: return order(a, b) >= 0;
    case kIn: return contains(b, a);
    default: return !contains(b, a);
  }
}

Object truth_of(const Object& value, const Place& place) {
  if (value.is_bool()) return value;
  return guard(place, OnUndefined::kThrow, [&] { return Object::boolean(truth(look(value))); });
}

/// The variable, key or item that `expression` names, not yet looked at.
std::optional<Slot> find_named(Interpreter& interpreter, const Expression& expression, Frame& scope) {
  if (expression.kind == Expression::Kind::kName) return interpreter.find_name(expression.name, scope);
  if (expression.mutates ||
      (expression.kind != Expression::Kind::kAttribute && expression.kind != Expression::Kind::kItem))
    return std::nullopt;
  const Object owner = interpreter.evaluate(*expression.operands[0], scope);
  const Object key = expression.kind == Expression::Kind::kItem ? interpreter.evaluate(*expression.operands[1], scope)
                                                                : expression.literal;
  Slot member;
  const Object outcome = guard(expression.place, OnUndefined::kPassOn, [&] {
    member = get_item(look(owner), look(key));
    return Object();
  });
  return member.marked(outcome.mark());
}

/// The value of `expression`, but an encrypted one stays closed. One that `set` or another variable has passed on is
/// known by its cell among `values`.
Slot evaluate_closed(Interpreter& interpreter, const Expression& expression, Frame& scope,
                     const std::unordered_map<const Datum*, std::optional<Object>>& values) {
  if (const std::optional<Slot> named = find_named(interpreter, expression, scope); named && ciphertext_of(*named)) {
    return *named;
  }
  const Object value = interpreter.evaluate(expression, scope);
  if (!value.is_text() || value.cell() == nullptr || !value.mark().secret()) return value;
  spend(values.size());
  for (const auto& [datum, opened] : values) {
    if (datum->kind == Datum::Kind::kEncrypted && opened && opened->cell() == value.cell()) {
      return deferred(*datum, interpreter, {}).marked(value.mark());
    }
  }
  return value;
}

Object make_dict(const Items& keys_and_values) {
  Table table;
  for (size_t i = 0; i < keys_and_values.size(); i += 2) table.set(as_key(keys_and_values[i]), keys_and_values[i + 1]);
  return Object::dict(std::move(table));
}

void spread(const Object& collection, Argument::Passing passing, CallArguments& arguments) {
  if (passing == Argument::Passing::kSpreadList) {
    for (const Slot& item : iterate(collection)) arguments.positional.push_back(item.marked(collection.mark()));
    return;
  }
  for (const Pair& pair : collection.table()) {
    if (!pair.key.is_text()) throw_wrong_type("a str as an argument's name", pair.key);
    arguments.named.set(pair.key.marked(collection.mark()), pair.value.marked(collection.mark()));
  }
}

bool lacks(const Object& object, Undefined::Reason reason) {
  return object.is_undefined() && as_undefined(object).reason == reason;
}

/// Ansible takes such a call for an undefined value, so that `default` would hide a misspelt name.
[[noreturn]] void refuse_unknown_callee(const Expression& callee, std::string suggestion) {
  const bool is_method = callee.kind == Expression::Kind::kAttribute;
  throw Error({.summary = is_method ? Literal("unknown method or macro") : "unknown function or macro",
               .where = callee.place.range(),
               .detail = fmt::format("`{}` is undefined", callee.name),
               .suggestion = std::move(suggestion),
               .hint = "check its spelling; 'inlay functions -jinja' lists what inlay has",
               .cause = Cause::kMistake});
}

}  // namespace

Object Interpreter::evaluate(const Expression& expression, Frame& scope) {
  const Descent descent;
  spend(1);
  switch (expression.kind) {
    case Expression::Kind::kLiteral: return expression.literal;
    case Expression::Kind::kName: return evaluate_name(expression, scope);
    case Expression::Kind::kCaptured: return captured_;
    case Expression::Kind::kList:
    case Expression::Kind::kTuple:
    case Expression::Kind::kDict: return evaluate_collection(expression, scope);
    case Expression::Kind::kAttribute:
    case Expression::Kind::kItem:
    case Expression::Kind::kSlice: return evaluate_member(expression, evaluate(*expression.operands[0], scope), scope);
    case Expression::Kind::kCall: return evaluate_call(expression, scope);
    case Expression::Kind::kFilter:
    case Expression::Kind::kTest: return evaluate_builtin(expression, scope);
    case Expression::Kind::kCompare: return evaluate_comparison(expression, scope);
    case Expression::Kind::kAnd:
    case Expression::Kind::kOr:
    case Expression::Kind::kConditional: return evaluate_choice(expression, scope);
    default: return evaluate_operator(expression, scope);
  }
}

Object Interpreter::decide(const Expression& condition, Frame& scope) {
  return truth_of(evaluate(condition, scope), condition.place);
}

Object Interpreter::evaluate_name(const Expression& expression, Frame& scope) {
  place_ = expression.place;
  if (const std::optional<Slot> found = find_name(expression.name, scope)) return force(*found);
  Object missing = undefined(Undefined::Reason::kNoVariable, Object::view(expression.name));
  as_undefined(missing).diagnostic.where = expression.place.range();
  return missing;
}

Object Interpreter::evaluate_collection(const Expression& expression, Frame& scope) {
  auto items =
      vector_of<Slot>(expression.operands, [&](const Expression* operand) { return evaluate(*operand, scope); });
  if (expression.kind == Expression::Kind::kList) return Object::list(std::move(items));
  if (expression.kind == Expression::Kind::kTuple) return Object::tuple(std::move(items));
  return guard(expression.place, OnUndefined::kThrow, [&] { return make_dict(items); });
}

Object Interpreter::evaluate_member(const Expression& expression, const Object& subject, Frame& scope) {
  const OnUndefined on_undefined = is_absence(subject) ? OnUndefined::kPassOn : chaining();
  const auto operand = [&](size_t index) { return evaluate(*expression.operands[index], scope); };
  const auto take = [&](FunctionRef<Slot()> body) {
    place_ = expression.place;
    return guard(expression.place, on_undefined, body);
  };
  const Object first = expression.kind == Expression::Kind::kAttribute ? expression.literal : operand(1);
  if (expression.kind != Expression::Kind::kSlice && subject.is_unresolved()) {
    if (std::optional<Object> member = member_of_unknown(subject, first)) return *std::move(member);
  }
  if (expression.may_be_method) return take([&] { return get_attribute(look(subject), first); });
  if (expression.kind != Expression::Kind::kSlice) return take([&] { return get_item(look(subject), look(first)); });
  const Object stop = operand(2);
  const Object step = operand(3);
  return take([&] { return slice(look(subject), look(first), look(stop), look(step)); });
}

Object Interpreter::evaluate_operator(const Expression& expression, Frame& scope) {
  if (expression.kind == Expression::Kind::kConcatenate) return concatenate(expression.operands, scope);
  const Object first = evaluate(*expression.operands[0], scope);
  const auto apply = [&](FunctionRef<Slot()> body) { return guard(expression.place, OnUndefined::kThrow, body); };
  if (expression.kind == Expression::Kind::kNot) return apply([&] { return Object::boolean(!truth(look(first))); });
  if (expression.kind == Expression::Kind::kNegate) return apply([&] { return negated(look(first)); });
  if (expression.kind == Expression::Kind::kPositive) return apply([&] { return negated(negated(look(first))); });
  const Object second = evaluate(*expression.operands[1], scope);
  return apply([&] { return calculate(expression.operation, first, second); });
}

Object Interpreter::concatenate(std::span<const Expression* const> parts, Frame& scope) {
  return concatenated(vector_of<Object>(parts, [&](const Expression* part) { return evaluate(*part, scope); }));
}

Object Interpreter::evaluate_comparison(const Expression& expression, Frame& scope) {
  Object left = evaluate(*expression.operands[0], scope);
  Object result;
  for (size_t i = 0; i < expression.comparisons.size(); ++i) {
    Object right = evaluate(*expression.operands[i + 1], scope);
    result = guard(expression.place, OnUndefined::kThrow, [&] {
      observe(result.mark());
      const Object a = look(left);
      return Object::boolean(holds(expression.comparisons[i], a, look(right)));
    });
    if (result.is_unresolved()) return skip(result, std::span(expression.operands).subspan(i + 2), scope);
    if (!truth(result)) break;
    left = std::move(right);
  }
  return result;
}

Object Interpreter::evaluate_choice(const Expression& expression, Frame& scope) {
  const std::span<const Expression* const> operands = expression.operands;
  Object first = evaluate(*operands[0], scope);
  const Object decision = truth_of(first, operands[0]->place);
  if (decision.is_unresolved()) return skip(decision, operands.subspan(1), scope);
  size_t chosen = 1;
  if (expression.kind == Expression::Kind::kConditional) {
    chosen = truth(decision) ? 1 : 2;
  } else if (truth(decision) == (expression.kind == Expression::Kind::kOr)) {
    return first;
  }
  const Override control(control_, control_ | decision.mark());
  Object result = chosen < operands.size() ? evaluate(*operands[chosen], scope) : undefined(Undefined::Reason::kNoElse);
  result.add_mark(decision.mark());
  return result;
}

std::optional<Object> Interpreter::add_arguments(const Expression& call, Frame& scope, CallArguments& arguments) {
  const bool on_demand = call.builtin != nullptr && call.builtin->trait == Builtin::Trait::kOnDemand;
  std::optional<Object> obstacle;
  for (const Argument& argument : call.arguments) {
    const Expression& written = *argument.value;
    Object value = on_demand && written.kind != Expression::Kind::kLiteral && !written.mutates
                       ? Object::holding(Object::Kind::kLazy, new OnDemand(*this, written, scope))
                       : evaluate(written, scope);
    if (argument.passing == Argument::Passing::kByPosition) {
      arguments.positional.emplace_back(std::move(value));
    } else if (argument.passing == Argument::Passing::kByName) {
      arguments.named.set(argument.name, std::move(value));
    } else if (const Object result = guard(written.place, OnUndefined::kThrow,
                                           [&] {
                                             spread(look(value), argument.passing, arguments);
                                             return Object();
                                           });
               result.is_unresolved()) {
      obstacle = result;
    }
  }
  return obstacle;
}

Object Interpreter::evaluate_builtin(const Expression& expression, Frame& scope) {
  CallArguments arguments;
  arguments.positional.reserve(expression.arguments.size() + 1);
  if (expression.builtin != nullptr && expression.builtin->trait == Builtin::Trait::kTakesCiphertext) {
    arguments.positional.push_back(evaluate_closed(*this, *expression.operands[0], scope, own_scope_.values));
  } else {
    arguments.positional.emplace_back(evaluate(*expression.operands[0], scope));
  }
  if (expression.builtin == nullptr) {
    try {
      require_builtin(expression.kind == Expression::Kind::kTest ? Role::kTest : Role::kFilter, dialect(),
                      expression.name);
    } catch (Error& error) {
      error.locate(expression.place.range());
      throw;
    }
  }
  if (std::optional<Object> obstacle = add_arguments(expression, scope, arguments)) return *std::move(obstacle);
  const Object result = run(*expression.builtin, arguments, expression.place);
  if (expression.builtin->trait == Builtin::Trait::kOnDemand && explores(result)) {
    for (const Argument& argument : expression.arguments) explore(&argument, [&] { evaluate(*argument.value, scope); });
  }
  return result;
}

Object Interpreter::run(const Builtin& builtin, const CallArguments& arguments, const Place& place) {
  place_ = place;
  if (builtin.trait == Builtin::Trait::kAsksAbout && dialect() == Dialect::kSalt && !arguments.positional.empty()) {
    const Object subject = force(arguments.positional[0]);
    if (subject.is_undefined() && !is_absence(subject)) return Object::boolean(false).marked(subject.mark());
  }
  if (builtin.trait != Builtin::Trait::kMutates) {
    return guard(place, chaining(), [&] { return builtin.run(BuiltinCall(*this, builtin, arguments, place)); });
  }
  const Object result = guard(place, OnUndefined::kThrow, [&] {
    const BuiltinCall call(*this, builtin, arguments, place);
    const Object subject = call[0];
    if (sharing_variables_ && subject.is_variable()) {
      throw Error({.summary = "a value can change a variable only by naming the method",
                   .hint = "write it like list.append(item)"});
    }
    Slot answer = builtin.run(call);
    if (subject.cell() != nullptr) subject.cell()->mark |= meter.observed | control_;
    return answer;
  });
  if (result.is_unresolved()) skip_change(result);
  return result;
}

Object Interpreter::evaluate_call(const Expression& expression, Frame& scope, const Object* caller) {
  const Expression& written = *expression.operands[0];
  CallArguments arguments;
  const Builtin* method = nullptr;
  Object callee;
  if (written.kind == Expression::Kind::kAttribute) {
    Object subject = evaluate(*written.operands[0], scope);
    method = find_method(subject, written.name);
    if (method != nullptr) {
      arguments.positional.emplace_back(std::move(subject));
    } else {
      callee = evaluate_member(written, made_opaque(subject), scope);
      // Whether `x.get` or `none.name` is there depends on the data.
      const bool is_misspelt = !subject.is_undefined() && !subject.is_none() && !is_known_method(written.name);
      if (is_misspelt && lacks(callee, Undefined::Reason::kNoMember)) refuse_unknown_callee(written, "");
    }
  } else if (auto named = written.kind == Expression::Kind::kName ? find_callee(written.name, scope) : std::nullopt) {
    callee = *std::move(named);
  } else {
    callee = evaluate(written, scope);
    if (written.kind == Expression::Kind::kName && lacks(callee, Undefined::Reason::kNoVariable)) {
      refuse_unknown_callee(written, suggest_source(written.name));
    }
  }
  std::optional<Object> obstacle = add_arguments(expression, scope, arguments);
  if (callee.is_unresolved()) obstacle = callee;
  if (obstacle) {
    if (written.kind != Expression::Kind::kAttribute || expression.mutates || !is_known_method(written.name))
      skip_change(*obstacle);
    return *obstacle;
  }
  if (caller != nullptr) arguments.named.set("caller", *caller);
  if (method != nullptr) return run(*method, arguments, expression.place);

  place_ = expression.place;
  const Override control(control_, control_ | callee.mark());
  const bool passes_on = callee.special<Macro>() == nullptr && (dialect() == Dialect::kAnsible || is_absence(callee));
  return guard(expression.place, passes_on && !expression.mutates ? OnUndefined::kPassOn : OnUndefined::kThrow, [&] {
    const Object target = look(callee);
    auto* special = target.special<Special>();
    if (special == nullptr) throw_wrong_type("a function or a macro to call", target);
    return special->call(*this, arguments, expression.place);
  });
}

}  // namespace inlay::jinja
