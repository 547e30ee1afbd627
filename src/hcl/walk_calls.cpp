#include "base/file.h"
#include "hcl/operators.h"
#include "hcl/schema.h"
#include "hcl/walker.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::hcl {
namespace {

void check_form(const FunctionCall& call, bool count_fits, const Range& where, const call::Function& function) {
  if (count_fits && !call.expands_last) return;
  throw Error({.summary = "wrong number of arguments",
               .where = where,
               .hint = "'inlay functions NAME' says what it takes",
               .notes = {fmt::format("the function is {}", function.signature)}});
}

/// Replaces the last argument by its elements.
void expand_last(std::vector<Value>& arguments, const Range& where) {
  const Value last = arguments.back();
  if (!last.is_seq()) {
    throw Error({.summary = "only a list can be expanded with ...", .where = where, .hint = "remove the three dots"});
  }
  arguments.pop_back();
  arguments.insert(arguments.end(), last.items().begin(), last.items().end());
}

}  // namespace

Value Walker::walk(const FunctionCall& node, const Range& where, const Scope* scope) {
  if (library_ == nullptr) {
    throw Error({.summary = "a function cannot be called here",
                 .where = where,
                 .hint = "call it in a locals block",
                 .cause = Cause::kMistake});
  }
  const call::Function* function = library_->find(node.name);
  if (function == nullptr) {
    throw Error({.summary = "unknown function",
                 .where = node.name_where,
                 .detail = fmt::format("there is no function named \"{}\"", node.name),
                 .suggestion = library_->suggest(node.name),
                 .hint = "run 'inlay functions' for the list",
                 .cause = Cause::kMistake});
  }
  if (function->run == nullptr) return call_on_expressions(node, *function, where, scope);

  auto arguments = vector_of<Value>(node.arguments, [&](const ExprPtr& one) { return evaluate_input(*one, scope); });
  const auto places = vector_of<Range>(node.arguments, [](const ExprPtr& one) { return one->where; });
  Mark count_mark;
  if (node.expands_last) {
    if (!arguments.back().is_known()) {
      return arguments.back().is_pending() ? arguments.back() : opaque_from(arguments.back(), where);
    }
    count_mark = arguments.back().mark().if_secret();
    expand_last(arguments, places.back());
  }
  if (function->marking != call::Marking::kElements) {
    for (const Value& argument : arguments) ValueBudget::spend_on_bytes(bytes_to_read(argument));
  }
  if (options_.paths == EvaluatorOptions::Paths::kFromSourceFile) context_.folder = folder_of(where.file->name());
  return chosen_by(library_->call(*function, std::move(arguments), places, where, context_), count_mark);
}

Value Walker::call_on_expressions(const FunctionCall& node, const call::Function& function, const Range& where,
                                  const Scope* scope) {
  const size_t count = node.arguments.size();
  if (node.name == "convert") {
    check_form(node, count == 2, where, function);
    return convert_at(evaluate_input(*node.arguments[0], scope), read_type(*node.arguments[1], AnyType::kAllowed),
                      where);
  }
  check_form(node, node.name == "try" ? count > 0 : count == 1, where, function);
  const Override<Mark> outer(seen_, {});
  return node.name == "try" ? attempt(node, where, scope) : succeeds(node, where, scope);
}

Value Walker::attempt(const FunctionCall& node, const Range& where, const Scope* scope) {
  // That a choice failed tells something of the secrets that it used.
  Mark failed_on;
  for (auto choice = node.arguments.begin(); choice + 1 != node.arguments.end(); ++choice) {
    try {
      const Override<Absence> catching(context_.absence, Absence::kThrown);
      Value value = chosen_by(evaluate(**choice, scope), failed_on);
      if (value.is_wholly_known() || value.is_pending()) return value;
      for (const ExprPtr& later : std::span(choice + 1, node.arguments.end()))
        explore([&] { evaluate(*later, scope); });
      return opaque_from(value, where);
    } catch (const Error& error) {
      if (!error.catchable()) throw;
      failed_on = seen_.if_secret();
    }
  }
  return chosen_by(evaluate(*node.arguments.back(), scope), failed_on);
}

Value Walker::succeeds(const FunctionCall& node, const Range& where, const Scope* scope) {
  const Override<Absence> catching(context_.absence, Absence::kThrown);
  try {
    Value value = evaluate(*node.arguments.front(), scope);
    if (!value.is_wholly_known()) return value.is_pending() ? value : opaque_from(value, where);
    return Value::boolean(true).marked(seen_.if_secret());
  } catch (const Error& error) {
    if (!error.catchable()) throw;
    return Value::boolean(false).marked(seen_.if_secret());
  }
}

}  // namespace inlay::hcl
