#include <algorithm>

#include "jinja/interpreter.h"

namespace inlay::jinja {
namespace {

[[noreturn]] void throw_misfit(const Statement& macro, const std::string& fault) {
  throw Error({.summary = "the arguments do not fit the macro",
               .detail = fmt::format("`{}` {}", macro.name, fault),
               .hint = "compare the call with the macro's definition"});
}

bool has_parameter(const Statement& macro, std::string_view name) {
  return std::ranges::find(macro.parameters, name, &Parameter::name) != macro.parameters.end();
}

/// Sets the parameters that were passed, and `varargs`, `kwargs` and `caller`.
void bind_arguments(const Statement& macro, const Arguments& arguments, Table& names) {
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

std::optional<Slot> Macro::attribute(std::string_view name) {
  if (name == "name") return Object::view(definition.name);
  if (name == "catch_varargs") return Object::boolean(definition.takes_rest);
  if (name == "catch_kwargs") return Object::boolean(definition.takes_options);
  if (name == "caller") return Object::boolean(definition.takes_caller);
  if (name != "arguments") return std::nullopt;
  Items names;
  names.reserve(definition.parameters.size());
  for (const Parameter& parameter : definition.parameters) names.emplace_back(Object::view(parameter.name));
  return Object::tuple(std::move(names));
}

Slot Macro::call(Interpreter& interpreter, Arguments& arguments, const Place& place) {
  observe(definition.place.source->mark);
  return interpreter.call_macro(definition, *closure, arguments, place);
}

Object Interpreter::call_macro(const Statement& macro, Scope& closure, const Arguments& arguments, const Place& place) {
  const Ref<Scope> scope = make<Scope>(&closure);
  bind_arguments(macro, arguments, scope->names);
  const Override control(control_, control_ | macro.place.source->mark);
  const auto describe = [&] { return fmt::format("in the macro called at {}", place.range().place()); };
  return within(describe, [&] {
    for (const Parameter& parameter : macro.parameters) {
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
