#include "jinja/jinja.h"

#include "base/limits.h"
#include "base/suggest.h"
#include "crypto/random.h"
#include "jinja/data_objects.h"
#include "jinja/interpreter.h"
#include "value/guard.h"
#include "value/unknown.h"

namespace inlay::jinja {
namespace {

/// A longer chain of includes and variables is cut short.
constexpr size_t kChainNotes = 12;

void add_note(Diagnostic& diagnostic, FunctionRef<std::string()> describe) {
  if (diagnostic.notes.size() < kChainNotes) {
    diagnostic.notes.push_back(describe());
  } else if (diagnostic.notes.size() == kChainNotes) {
    diagnostic.notes.emplace_back("and so on");
  }
}

/// Names and literals of a decrypted template are as secret as its values.
Error vetted(Error error) {
  for (Diagnostic& diagnostic : error.diagnostics()) {
    if (!diagnostic.where.is_secret()) continue;
    diagnostic.detail.clear();
    diagnostic.suggestion.clear();
    diagnostic.notes.clear();
  }
  return error;
}

Object with_note(const Object& object, FunctionRef<std::string()> describe) {
  const Undefined& cause = as_undefined(object);
  Object copy = undefined(cause.reason, cause.key, cause.owner).marked(object.mark());
  as_undefined(copy).diagnostic = cause.diagnostic;
  add_note(as_undefined(copy).diagnostic, describe);
  return copy;
}

void describe_missing_member(const Undefined& missing, Diagnostic& diagnostic) {
  const Object& owner = missing.owner;
  diagnostic.summary = "undefined key or attribute";
  diagnostic.detail = fmt::format("this {} has no {}", type_name(owner), excerpt(missing.key));
  diagnostic.hint = "check its spelling, or write `| default(...)`";
  if (owner.is_sequence() && missing.key.is_whole()) {
    diagnostic.summary = "an index is out of range";
    diagnostic.detail = fmt::format("there is no item {} among {}", str(missing.key), owner.items().size());
    diagnostic.hint = "the first item is 0; for one that may be missing, write `| default(...)`";
  }
  if (!owner.is_dict() || !missing.key.is_text()) return;
  if (owner.dict_source() != nullptr) {
    diagnostic.hint = "hostvars has the inventory's hosts and variables, and the facts that -facts gives";
    return;
  }
  Suggester suggester(missing.key.as_text());
  for (const Pair& pair : owner.table()) {
    if (pair.key.is_text()) suggester.consider(pair.key.as_text());
  }
  diagnostic.suggestion = suggester.best();
  if (missing.key.as_text().starts_with("iter") || missing.key.as_text() == "has_key") {
    diagnostic.hint = "Python 3 has items(), keys(), values() and `in`";
  }
}

}  // namespace

Engine::Engine(Environment environment) : interpreter_(std::make_unique<Interpreter>(std::move(environment))) {}
Engine::~Engine() = default;

Value Engine::render(const SourcePtr& source) { return interpreter_->render(source); }
Value Engine::evaluate(const Data& data) { return interpreter_->evaluate(data); }

Interpreter::Interpreter(Environment environment) : environment_(std::move(environment)) {
  const std::span<const Datum> parts = environment_.variables.datum().parts();
  for (size_t i = 0; environment_.variables.is_map() && i < parts.size(); i += 2) {
    variables_[parts[i].bytes()] = &parts[i + 1];
  }
}

Value Interpreter::render(const SourcePtr& source) {
  return conclude([&] {
    const Object result = render_source(source, {}, usual_syntax());
    return to_value(printed(result, dialect(), place_));
  });
}

Value Interpreter::evaluate(const Data& data) {
  evaluated_.push_back(data);
  return locating(data.where(), [&] { return conclude([&] { return to_value(to_object(data.datum(), this)); }); });
}

Value Interpreter::conclude(FunctionRef<Value()> body) {
  const Activation activation(heap_);
  turns_.give_back(turns_.used());
  place_ = {};
  try {
    return body();
  } catch (const RoundOver& over) {
    return to_value(over.value);
  } catch (const Unresolved& unresolved) {
    return to_value(unresolved.value);
  } catch (const UndefinedUse& use) {
    throw describe_undefined(use.value);
  } catch (const TracedError& traced) {
    throw traced.error;
  } catch (const Error& error) {
    throw vetted(error);
  }
}

Error Interpreter::describe_undefined(const Object& undefined) const {
  const Undefined& missing = as_undefined(undefined);
  Diagnostic diagnostic = missing.diagnostic;
  const std::vector<std::string> chain = std::exchange(diagnostic.notes, {});
  if (missing.reason == Undefined::Reason::kNoMember) describe_missing_member(missing, diagnostic);
  if (missing.reason == Undefined::Reason::kNoVariable) {
    const std::string_view name = missing.key.as_text();
    Suggester suggester(name);
    for (const vars::Member& member : environment_.variables.members()) {
      if (!member.key.datum().mark().secret()) suggester.consider(member.key.datum().bytes());
    }
    diagnostic.summary = "undefined variable";
    diagnostic.detail = fmt::format("`{}` is not set", name);
    diagnostic.suggestion = suggester.best();
    diagnostic.hint = "set it with -data, -var or -role, or write `| default(...)`";
    if (name.starts_with("ansible_")) diagnostic.hint = "inlay gathers no facts: give them with -facts, -data or -var";
    if (name == "pillar") diagnostic.hint = "name the pillar's folder with -pillar, and the minion with -host";
  }
  const Range where = diagnostic.where;
  Error error(std::move(diagnostic));
  withhold(error, undefined.mark() | missing.key.mark() | missing.owner.mark(), where);
  error = vetted(error);
  for (const std::string& note : chain) error.note(note);
  return error;
}

Object Interpreter::within(FunctionRef<std::string()> describe, FunctionRef<Object()> body) {
  if (open_calls_ >= limits::kNesting) {
    refuse_past_limit("macros, includes or variables go too deep, or never end", limits::kNesting, "levels",
                      place_.range());
  }
  count_turn();
  const Override depth(open_calls_, open_calls_ + 1);
  const Override place(place_, place_);
  try {
    return body();
  } catch (UndefinedUse& use) {
    use.value = with_note(use.value, describe);
    throw;
  } catch (TracedError& traced) {
    for (Diagnostic& diagnostic : traced.error.diagnostics()) add_note(diagnostic, describe);
    throw;
  } catch (Error& error) {
    error.locate(place_.range());
    Error safe = vetted(error);
    for (Diagnostic& diagnostic : safe.diagnostics()) add_note(diagnostic, describe);
    throw TracedError{std::move(safe)};
  }
}

void Interpreter::count_turn() { turns_.spend(1); }

std::string Interpreter::random_bytes(size_t count, const Place& place) {
  std::string key = fmt::format("jinja {} {} {}", place.range().place(), place.begin, count);
  for (const size_t turn : environment_.context.loop_path) key += fmt::format("/{}", turn);
  key += fmt::format(" {}", draws_[key]++);
  return environment_.context.reader->once(key, [&] { return Value::text(crypto::random_bytes(count)); }).as_text();
}

}  // namespace inlay::jinja
