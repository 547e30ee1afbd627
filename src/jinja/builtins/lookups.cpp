#include <algorithm>

#include "base/strings.h"
#include "formats/pcre.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"
#include "jinja/text.h"
#include "value/environment.h"

/// Ansible's `lookup` and `query`, and the plugins that read variables. Each plugin gives a list.
namespace inlay::jinja {
namespace {

Slot env(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options, {"default"});
  return for_each_term(call, [&](const Object& name) -> Slot {
    const Value value =
        environment_variable(*call.interpreter().environment().context.reader, std::string(name.as_text()));
    if (value.is_text()) return Object::text(std::string_view(value.as_text()));
    return options.find("default") != nullptr ? *options.find("default") : Object::view("");
  });
}

Slot vars(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options, {"default"});
  return for_each_term(call, [&](const Object& name) -> Slot {
    if (std::optional<Slot> value = call.interpreter().find_variable(name.as_text())) return *std::move(value);
    return options.find("default") != nullptr ? *options.find("default")
                                              : undefined(Undefined::Reason::kNoVariable, name);
  });
}

Slot varnames(const BuiltinCall& call) {
  const Table variables = call.interpreter().all_variables();
  Items names;
  for (const Object& pattern : look_at_all(call.rest())) {
    formats::Pcre regex(pattern.as_text());
    for (const Pair& pair : variables) {
      if (regex.find(str(pair.key))) names.emplace_back(pair.key);
    }
    spend(regex.steps());
  }
  return Object::list(std::move(names));
}

Slot inventory_hostnames(const BuiltinCall& call) {
  const auto patterns = vector_of<std::string>(look_at_all(call.rest()), [](const Object& term) { return str(term); });
  const std::vector<std::string_view> names = call.interpreter().inventory().hosts_matching(join(patterns, ","));
  spend(names.size());
  return text_list(names);
}

constexpr Builtin kCoreLookups[] = {
    {"env(*, **)",
     "Gives the value of each environment variable. One that is not set gives `default`, or else an empty string.",
     env},
    {"inventory_hostnames(*)",
     "Gives the names of the inventory's hosts that match a pattern of Ansible's, such as `web:!web9`.",
     inventory_hostnames},
    {"varnames(*)", "Gives the names of the variables that match each regular expression.", varnames},
    {"vars(*, **)",
     "Gives the value of each variable that it names. One that is not set gives `default`, if there is one.", vars},
};

/// Gives nothing when the lookup failed and its errors are to be ignored. A refusal, an outage, a limit or an unknown
/// name is never ignored.
std::optional<Items> run_plugin(const BuiltinCall& call) {
  const Builtin& plugin = require_builtin(Role::kLookup, call.dialect(), call.text(0));
  CallArguments arguments{{call.rest().begin(), call.rest().end()}, call.options()};
  for (const std::string_view own : {"wantlist", "allow_unsafe"}) arguments.named.take(Object::view(own));
  const std::optional<Slot> errors = arguments.named.take(Object::view("errors"));
  const std::string on_error = errors ? str(look(*errors)) : "strict";
  const bool strict = on_error == "strict";
  if (!strict && on_error != "ignore" && on_error != "warn")
    throw_unserved_option("`errors` is strict, ignore or warn");
  try {
    Items results = iterate(look(apply(call, plugin, arguments)));
    if (!strict && std::ranges::any_of(results, [](const Slot& result) { return is_absence(look_if_defined(result)); }))
      return std::nullopt;
    return results;
  } catch (const UndefinedUse& use) {
    if (strict || !is_absence(use.value)) throw;
  } catch (const TracedError& traced) {
    if (strict || !traced.error.catchable()) throw;
  } catch (const Error& error) {
    if (strict || !error.catchable()) throw;
  }
  return std::nullopt;
}

Slot query(const BuiltinCall& call) { return Object::list(run_plugin(call).value_or(Items())); }

Slot lookup(const BuiltinCall& call) {
  if (truth(option(call.options(), "wantlist"))) return query(call);
  const std::optional<Items> results = run_plugin(call);
  if (!results) return {};
  if (results->size() == 1) return results->front();
  const bool texts = !results->empty() && std::ranges::all_of(look_at_all(*results), &Object::is_text);
  return texts ? joined(*results, Object::view(",")) : Object::list(*results);
}

constexpr Builtin kLookupFunctions[] = {
    {"lookup(<plugin>, *, **)",
     "Runs the lookup named `plugin`. Several strings are joined by commas unless `wantlist=true`. With "
     "`errors='ignore'`, a missing file or secret gives none.",
     lookup},
    {"query|q(<plugin>, *, **)", "Runs a lookup as `lookup` does, but always gives a list.", query},
};

}  // namespace

Slot for_each_term(const BuiltinCall& call, FunctionRef<Slot(const Object&)> answer) {
  Items results;
  results.reserve(call.rest().size());
  const Mark of_options = meter.observed;
  for (const Slot& term : call.rest()) {
    results.emplace_back(
        guard(call.place(), OnUndefined::kThrow, [&] { return answer(look(term.marked(of_options))); }));
  }
  return Object::list(std::move(results));
}

Slot call_source(const BuiltinCall& call, std::string_view name, CallArguments arguments, AnswerView view) {
  for (Slot& argument : arguments.positional) argument = argument.marked(meter.observed);
  auto function = call.interpreter().require_source(name);
  function.view = view;
  return make<SourceFunction>(function)->call(call.interpreter(), arguments, call.place());
}

std::string take_inline_options(std::string_view term, Table& options) {
  TextParts others;
  for (const std::string_view word : split(term, " ")) {
    if (const size_t equals = word.find('='); equals != std::string_view::npos) {
      options.set(Object::text(word.substr(0, equals)), Object::text(word.substr(equals + 1)));
    } else if (!word.empty()) {
      others.push_back(word);
    }
  }
  return join(others, " ");
}

Slot secret_text(const BuiltinCall& call, std::string_view text) {
  return call_source(call, "sensitive", {{Object::text(text)}});
}

bool option_is_on(const Table& options, std::string_view name, bool fallback) {
  if (options.find(name) == nullptr) return fallback;
  constexpr std::string_view kTrueWords[] = {"y", "yes", "on", "1", "true", "t"};
  constexpr std::string_view kFalseWords[] = {"n", "no", "off", "0", "false", "f", "none", ""};
  const std::string word = ascii_lower(str(option(options, name)));
  const bool is_on = std::ranges::count(kTrueWords, word) > 0;
  if (!is_on && std::ranges::count(kFalseWords, word) == 0)
    throw_unserved_option(fmt::format("`{}` is true or false", name));
  return is_on;
}

Builtins core_lookups() { return kCoreLookups; }
Builtins lookup_functions() { return kLookupFunctions; }

}  // namespace inlay::jinja
