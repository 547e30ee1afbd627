#include <algorithm>
#include <cmath>

#include "base/functional.h"
#include "base/suggest.h"
#include "gotpl/interpreter.h"
#include "gotpl/unknown_parts.h"
#include "value/budget.h"
#include "value/guard.h"
#include "value/unknown.h"
#include "vars/document.h"

namespace inlay::gotpl {
namespace {

/// A number that is written in the template takes the type of its parameter, if it fits.
Value as_constant_of(std::string_view type, const Value& constant) {
  if (type == "float64" && constant.is_integer())
    return Value::real(static_cast<double>(constant.as_integer())).marked(constant.mark());
  if (type != "int" || constant.kind() != Value::Kind::kReal) return constant;
  const double number = constant.as_real();
  const bool is_whole = std::abs(number) < 1e18 && std::trunc(number) == number;
  return is_whole ? Value::integer(static_cast<int64_t>(number)).marked(constant.mark()) : constant;
}

/// Such a function sees its arguments as they are now. The others pass maps on, which stay open to change.
bool reads_deeply(const call::Function& function) {
  if (function.marking == call::Marking::kExact) return function.signature.ends_with("-> string");
  return function.marking != call::Marking::kElements;
}

/// Whether `refs` can tell something of a call whose arguments it knows only in part.
bool works_on_outlines(const call::Function& function) {
  constexpr std::string_view kJoining[] = {"print", "printf", "replaceAll", "trimSpace", "sprig_cat", "sprig_toString"};
  return function.marking == call::Marking::kPublicAnswer || std::ranges::count(kJoining, function.name()) > 0;
}

[[noreturn]] void refuse_field(const Value& subject, std::string_view name) {
  refuse_missing(subject);
  const GoType& type = type_of(subject);
  Suggester suggester(name);
  for (const StructField& field : type.fields) suggester.consider(field.name);
  throw Error({.summary = "a template takes a field from a value that has no such field",
               .detail = fmt::format("{}{} has no field {}",
                                     subject.content().is_null() && type.is_pointer() ? "a nil " : "", type.name, name),
               .suggestion = subject.content().is_null() ? "" : suggester.best(),
               .hint = "check the name and its capitals, and what the dot is at this place"});
}

[[noreturn]] void refuse_arguments(const Range& where) {
  throw Error({.summary = "a template gives arguments to something that is no function",
               .where = where,
               .hint = "put the function first, as in eq $a 1; Go has no operators"});
}

}  // namespace

Value TemplateRunner::evaluate(const Pipeline& pipeline, const Value& dot, Frame& frame) {
  Value value;
  for (const Invocation& command : pipeline.commands) {
    const Value* piped = &command == pipeline.commands.data() ? nullptr : &value;
    value = evaluate(command.operands.front(), {std::span(command.operands).subspan(1), piped}, dot, frame);
  }
  return value;
}

Value TemplateRunner::evaluate_and_set(const Pipeline& pipeline, const Value& dot, Frame& frame) {
  Value value = evaluate(pipeline, dot, frame);
  for (const size_t slot : pipeline.targets)
    frame.variables[slot] = pipeline.assigns ? value.marked(state_.control) : value;
  return value;
}

Value TemplateRunner::evaluate_argument(const Operand& argument, const Value& dot, Frame& frame) {
  return argument.kind == Operand::Kind::kNil ? Value() : evaluate(argument, {}, dot, frame);
}

Value TemplateRunner::call_with(const call::Function& function, std::vector<Value> values, const Operand& first,
                                const Arguments& arguments, const Value& dot, Frame& frame) {
  for (const Operand& argument : arguments.operands) {
    const bool is_number = argument.kind == Operand::Kind::kConstant && argument.constant.is_number();
    const Value value = evaluate_argument(argument, dot, frame);
    values.push_back(is_number ? as_constant_of(functions_.parameter_type(function, values.size()), value) : value);
  }
  if (arguments.piped != nullptr) values.push_back(*arguments.piped);
  return call(function, std::move(values),
              arguments.operands.empty() ? first.where : first.where.through(arguments.operands.back().where));
}

Value TemplateRunner::evaluate(const Operand& first, const Arguments& arguments, const Value& dot, Frame& frame) {
  ValueBudget::spend(1);
  Value value;
  switch (first.kind) {
    case Operand::Kind::kConstant: value = first.constant; break;
    case Operand::Kind::kDot: value = dot; break;
    case Operand::Kind::kVariable: value = frame.variables[first.slot]; break;
    case Operand::Kind::kPipeline: {
      const Override deeper(depth_, depth_ + 1);
      value = evaluate_and_set(first.pipeline, dot, frame);
      break;
    }
    case Operand::Kind::kFunction: {
      // Only a job's templates come here with a function that inlay lacks: see `check_functions`.
      const call::Function* function = functions_.find(first.function);
      if (function != nullptr && first.fields.empty()) {
        const bool stops_early = first.function == "and" || first.function == "or";
        return stops_early ? evaluate_and_or(first, arguments, dot, frame)
                           : call_with(*function, {}, first, arguments, dot, frame);
      }
      value = function != nullptr ? call(*function, {}, first.where) : Value::unknown({.lost_at = first.where});
      break;
    }
    case Operand::Kind::kNil:
      throw Error({.summary = "nil can only be an argument", .where = first.where, .hint = R"(write "" for no text)"});
    case Operand::Kind::kUndeclared: refuse_undeclared(first.where);
  }
  for (const std::string_view& name : first.fields) {
    const call::Function* method = method_of(value, name);
    if (method == nullptr && !value.is_known()) {
      Effects effects;
      add_effects_of_call(name, effects);
      state_.doubt(effects, value);
    }
    if (method != nullptr && &name == &first.fields.back())
      return call_with(*method, {value}, first, arguments, dot, frame);
    value = method != nullptr ? call(*method, {value}, first.where) : field_of(value, name, first.where);
  }
  if (arguments.operands.empty() && arguments.piped == nullptr) return value;
  if (value.is_known()) refuse_arguments(first.where);
  for (const Operand& argument : arguments.operands) evaluate_argument(argument, dot, frame);
  return decided_by({}, value);
}

Value TemplateRunner::evaluate_and_or(const Operand& function, const Arguments& given, const Value& dot, Frame& frame) {
  const auto [arguments, piped] = given;
  if (arguments.empty() && piped == nullptr) return call(*functions_.find(function.function), {}, function.where);
  const Override controlled(state_.control, state_.control);
  // Null, with the marks of the operands that did not end it; or Pending or Unknown.
  Value decider;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value value = state_.current(evaluated(evaluate_argument(arguments[i], dot, frame)));
    if (i + 1 == arguments.size() && piped == nullptr) return decided_by(value, decider);
    const std::span<const Operand> rest = arguments.subspan(i + 1);
    if (!value.is_known() || outer_mark(value).secret()) {
      Effects effects;
      for (const Operand& later : rest) add_effects(later, effects);
      apply_doubt(effects, value, frame);
    }
    if (value.is_unknown() && state_.reader->explores()) {
      for (const Operand& later : rest) explore([&] { evaluate_argument(later, dot, frame); });
    }
    if (!value.is_known()) return decided_by({}, value);
    if (is_true(value) == (function.function == "or")) return decided_by(value, decider);
    decider = decided_by(decider, value);
    state_.control |= decider.mark();
  }
  return decided_by(*piped, decider);
}

std::optional<Value> TemplateRunner::call_on_unknowns(const call::Function& function,
                                                      const std::vector<Value>& arguments, const Range& where) {
  if (function.name() == "index" && arguments.front().is_unknown()) {
    Value part = arguments.front();
    for (const Value& key : std::span(arguments).subspan(1)) {
      part = key.is_text() && !key.has_secret() ? unknown_member(part, key.as_text(), where) : decided_by(key, part);
      if (!part.is_unknown()) break;
    }
    return part;
  }
  if (!state_.reader->explores() || !works_on_outlines(function)) return std::nullopt;
  Value result = Value::unknown({.lost_at = where});
  explore([&] {
    result =
        with_unknown_parts_restored(functions_.call(function, with_unknown_parts_spelt(arguments), {}, where, state_));
  });
  return result;
}

Value TemplateRunner::call(const call::Function& function, std::vector<Value> arguments, const Range& where) {
  const std::string_view name = function.name();
  const bool runs_template = name == "executeTemplate" && !arguments.empty();
  const bool writes = name == "writeToFile" && arguments.size() > 4;
  const bool is_deep = reads_deeply(function) && !runs_template;
  for (Value& argument : arguments) {
    // A definition takes the data layers as they are, like the top level.
    if (!runs_template) argument = evaluated(argument);
    argument = is_deep ? state_.snapshot(argument) : state_.current(argument);
    if (is_deep) ValueBudget::spend_on_bytes(bytes_to_read(argument));
  }
  const auto is_partly_known = [](const Value& value) { return !value.is_wholly_known() && !value.is_pending(); };
  if (std::ranges::any_of(arguments, is_partly_known)) {
    if (std::optional<Value> result = call_on_unknowns(function, arguments, where)) return *std::move(result);
  }

  // These two functions have work to do even when their last argument is not known.
  state_.unresolved_argument.reset();
  if ((runs_template || writes) && arguments.size() > 1 && !arguments.back().is_wholly_known())
    state_.unresolved_argument = std::exchange(arguments.back(), Value::text(""));
  if (runs_template && (!arguments.front().is_known() || arguments.front().has_secret()))
    state_.doubt(effects_of_templates(), arguments.front());
  const Override controlled(state_.control,
                            state_.control | (runs_template ? arguments.front().deep_mark().if_secret() : Mark()));

  Value result = functions_.call(function, std::move(arguments), {}, where, state_);
  if (result.is_known()) return result;
  if (writes) state_.files.foresee(std::vector<Value>(4), result, where);
  Effects effects;
  add_effects_of_call(name.substr(name.find('.') + 1), effects);
  state_.doubt(effects, result);
  return result;
}

const call::Function* TemplateRunner::method_of(const Value& subject, std::string_view name) const {
  const std::string_view methods = type_of(subject).methods;
  return methods.empty() || name.front() > 'Z' ? nullptr : functions_.find(fmt::format("{}.{}", methods, name));
}

Value TemplateRunner::field_of(const Value& subject, std::string_view name, const Range& where) {
  if (has_role(subject, OwnType::Role::kLayer)) {
    const auto [data, value] = layers_.at(static_cast<size_t>(subject.content().as_integer()));
    const std::optional<vars::Data> found = value ? std::nullopt : data.find(name);
    if (found) return state_.under_doubt(value_of_layer(*found).marked(subject.mark()));
    if (value) return field_of(evaluated(subject), name, where);
    if (is_partial(data)) locating(where, [&] { throw Error(*state_.inputs.lacking_data); });
    std::vector<Entry> names;
    for (const vars::Member& member : data.members()) names.push_back({member.key.text(), {}});
    return state_.under_doubt(absent_member(dict(std::move(names)).marked(subject.mark()), name));
  }
  Value now = state_.current(subject);
  if (!now.is_known()) return now.is_unknown() ? unknown_member(now, std::string(name), where) : now;
  const GoType& type = type_of(now);
  if (type.kind == GoType::Kind::kMap) {
    std::optional<Value> member = find_member(now, name);
    if (!member && state_.inputs.strict_keys) locating(where, [&] { refuse_absent_member(now, name); });
    return member ? *std::move(member) : absent_member(now, name);
  }
  // Go lets a template take fields from a dot that it was not given.
  if (now.is_null() && now.mark().empty()) return absent_member(dict({}), name);
  if (const Value* field = now.content().is_null() ? nullptr : find_field(now, name)) return *field;
  try {
    refuse_field(now, name);
  } catch (Error& error) {
    error.locate(where);
    throw;
  }
}

bool TemplateRunner::is_partial(const vars::Data& data) const {
  return state_.inputs.lacking_data != nullptr && &data.datum() == &state_.inputs.data.datum();
}

Value TemplateRunner::value_of_layer(const vars::Data& data) {
  const auto [known, is_new] = data_values_.try_emplace(&data.datum());
  if (!is_new) return known->second;
  const bool can_wait = data.is_map() && !data.datum().parts().empty() && !vars::mark_of_keys(data).secret();
  if (!can_wait && !is_partial(data)) return known->second = decoded(state_.inputs.evaluate(data), Numbers::kAsParsed);
  layers_.emplace_back(data, std::nullopt);
  const Value layer =
      with_own_type(kDictType, Value::integer(static_cast<int64_t>(layers_.size() - 1)), OwnType::Role::kLayer);
  return known->second = can_wait ? layer : layer.marked(vars::mark_of_keys(data));
}

Value TemplateRunner::evaluated(const Value& value) {
  if (!has_role(value, OwnType::Role::kLayer)) return value;
  const auto number = static_cast<size_t>(value.content().as_integer());
  const auto [data, known] = layers_.at(number);
  if (known) return known->marked(value.mark());
  if (is_partial(data)) throw Error(*state_.inputs.lacking_data);
  std::vector<Entry> entries;
  for (const vars::Member& member : data.members())
    entries.push_back({member.key.text(), evaluated(value_of_layer(member.value))});
  return layers_[number].second.emplace(dict(std::move(entries))).marked(value.mark());
}

}  // namespace inlay::gotpl
