#include "base/file.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "jinja/builtin.h"
#include "jinja/data_objects.h"
#include "jinja/interpreter.h"
#include "secrets/cipher/cipher.h"
#include "secrets/secrets.h"

namespace inlay::jinja {
namespace {

/// `decrypt` would take a value with a comment above or below its message for a text that holds one, and keep the
/// comment.
std::string_view sole_message(const Datum& encrypted) {
  const std::string_view text = trim(encrypted.bytes());
  locating(encrypted.where(), [&] {
    const std::string_view last_line = trim_start(text.substr(text.rfind('\n') + 1));
    secrets::refuse_comment_in(text.substr(0, 1));
    if (text.starts_with("-----BEGIN ")) secrets::refuse_comment_in(last_line.substr(0, 1));
  });
  return encrypted.bytes();
}

}  // namespace

Ref<Frame> Interpreter::fresh_variables() {
  Ref<Frame> scope = make<Frame>();
  scope->holds_variables = true;
  return scope;
}

std::optional<Slot> Interpreter::find_name(std::string_view name, Frame& scope) {
  for (Frame* outer = &scope; outer != nullptr; outer = outer->parent.get()) {
    if (const Slot* found = outer->names.find(name)) return *found;
    if (TemplateFrame* page = name == "self" ? dynamic_cast<TemplateFrame*>(outer) : nullptr) return blocks_of(*page);
    if (!outer->holds_variables) continue;
    if (scope_->host) {
      const std::optional<Object> object = find_host_variable(name);
      if (!object) continue;
      outer->names.add(Object::text(name), *object);
      return *object;
    }
    if (const auto variable = variables_.find(name); variable != variables_.end()) {
      Object object = to_object(*variable->second, this, variable->first);
      if (surroundings().lacks_grains && name == "grains" && object.is_dict()) refuse_missing_grains(object);
      outer->names.add(Object::view(variable->first), object);
      return object;
    }
  }
  return find_global(name);
}

std::optional<Object> Interpreter::find_callee(std::string_view name, Frame& scope) {
  const std::optional<Slot> named = find_name(name, scope);
  if (named && (named->unobserved().kind() == Object::Kind::kSpecial || named->unobserved().is_unresolved())) {
    return named->unobserved();
  }
  if (const Builtin* function = find_builtin(Role::kFunction, dialect(), name))
    return make_special<BuiltinFunction>(*function);
  const call::Function* source = environment_.functions != nullptr ? environment_.functions->find(name) : nullptr;
  if (source != nullptr && source->is_shared_with_jinja()) return make_special<SourceFunction>(*source);
  return std::nullopt;
}

std::string Interpreter::suggest_source(std::string_view name) const {
  if (environment_.functions == nullptr) return "";
  const call::Function* closest = environment_.functions->find(environment_.functions->suggest(name));
  return std::string(closest != nullptr && closest->is_shared_with_jinja() ? closest->name() : "");
}

std::optional<Slot> Interpreter::find_variable(std::string_view name) {
  if (scope_->host) return find_host_variable(name);
  const auto variable = variables_.find(name);
  if (variable == variables_.end() && surroundings().pillar_gap && name == "pillar") return pillar_with_gap();
  if (variable == variables_.end()) return dialect() == Dialect::kAnsible ? find_inventory_name(name) : std::nullopt;
  return deferred(*variable->second, *this, variable->first);
}

std::optional<Slot> Interpreter::find_kept_variable(std::string_view name) {
  return own_variables_ && open_values_ == 0 && variables_.contains(name) ? find_name(name, *own_variables_)
                                                                          : find_variable(name);
}

Table Interpreter::all_variables() {
  if (scope_->host) return all_host_variables();
  spend(variables_.size());
  Table table;
  const std::span<const Datum> parts = environment_.variables.datum().parts();
  for (size_t i = 0; !variables_.empty() && i < parts.size(); i += 2) {
    table.add(to_object(parts[i], this), deferred(parts[i + 1], *this, parts[i].bytes()));
  }
  return table;
}

Object Interpreter::resolve(const Datum& datum, std::string_view name) {
  auto& values = (datum.kind == Datum::Kind::kTemplate ? *scope_ : own_scope_).values;
  const auto [entry, is_new] = values.try_emplace(&datum);
  std::optional<Object>& value = entry->second;
  if (!is_new && !value) {
    throw Error({.summary = "a variable's value depends on itself",
                 .where = place_.range(),
                 .detail = name.empty() ? "" : fmt::format("`{}` is needed to compute `{}`", name, name),
                 .hint = "a higher layer replaces a variable, and cannot refer to the one it replaces"});
  }
  if (is_new) {
    try {
      value = run_value(datum, name);
    } catch (...) {
      values.erase(&datum);
      throw;
    }
  }
  return stored_copy(*value);
}

// A value sees the variables and nothing else of the code that asks for it.
Object Interpreter::run_value(const Datum& datum, std::string_view name) {
  const Place user = place_;
  const auto describe = [&] {
    const std::string value = name.empty() ? fmt::format("in the value at {}", datum.where().place())
                                           : fmt::format("in the value of `{}`", name);
    return user.source != nullptr ? fmt::format("{}, which is used at {}", value, user.range().place()) : value;
  };
  const Override control(control_, {});
  const Override jumps(jumps_, {});
  const Override depth(open_values_, open_values_ + 1);
  const Override loop_path(environment_.context.loop_path, {});
  try {
    return within(describe, [&] {
      if (datum.kind == Datum::Kind::kEncrypted) return decrypt(sole_message(datum), datum.where());
      if (datum.kind == Datum::Kind::kSaltArmor) return open_salt_armor(datum);
      const Template*& source = parsed_values_[datum.first_byte];
      if (source == nullptr)
        source =
            &templates_.emplace_back(datum.bytes(), datum.where(), Template::Use::kValue, dialect(), usual_syntax());
      const Override sharing(sharing_variables_, !source->mutates);
      if (!scope_->shared_variables) scope_->shared_variables = fresh_variables();
      return stored_copy(render_whole(*source, *(source->mutates ? fresh_variables() : scope_->shared_variables)));
    });
  } catch (const UndefinedUse& use) {
    return use.value;
  } catch (const RoundOver& over) {
    return over.value;
  }
}

const call::Function& Interpreter::require_source(std::string_view name) const {
  const call::Function* function = environment_.functions != nullptr ? environment_.functions->find(name) : nullptr;
  if (function == nullptr)
    throw Error({.summary = "no source can be read here",
                 .detail = std::string(name),
                 .hint = "read it in a template or a data file, and use that value here"});
  return *function;
}

Object Interpreter::call_source(const call::Function& function, std::vector<Value> arguments, const Range& where) {
  const Override absence(environment_.context.absence, Absence::kThrown);
  std::string& folder = environment_.context.folder;
  const Override beside_the_call(folder, where ? folder_of(where.file->name()) : folder);
  try {
    return from_value(environment_.functions->call(function, std::move(arguments), {}, where, environment_.context));
  } catch (const Error& error) {
    if (error.cause() != Cause::kAbsent) throw;
    return undefined(error.first());
  }
}

Object Interpreter::decrypt(std::string_view ciphertext, const Range& where) {
  return call_source(require_source("decrypt"), {Value::text(ciphertext)}, where);
}

Object Interpreter::open_salt_armor(const Datum& datum) {
  const std::string_view text = trim_end(datum.bytes(), "\r\n");
  std::vector<secrets::Span> spans = secrets::armored_spans(text);
  if (spans.empty()) spans.push_back({0, text.size()});
  Concatenation parts;
  size_t done = 0;
  for (const secrets::Span& span : spans) {
    parts.append(text.substr(done, span.begin - done));
    parts.append(decrypt(text.substr(span.begin, span.end - span.begin), datum.where()));
    done = span.end;
  }
  parts.append(text.substr(done));
  const Object whole = std::move(parts).finish();
  return guard({}, OnUndefined::kThrow, [&] {
    const std::string_view plain = look(whole).as_text();
    return Object::text(formats::is_utf8(plain) ? trim_end(plain, "\n") : plain);
  });
}

// Arguments with names are the options that HCL passes as a last object.
Slot SourceFunction::call(Interpreter& interpreter, CallArguments& arguments, const Place& place) {
  if (!arguments.named.empty()) {
    for (const Pair& pair : arguments.named) look(pair.key);
    arguments.positional.emplace_back(Object::dict(arguments.named).marked(meter.observed));
  }
  auto values = vector_of<Value>(arguments.positional, [&](const Slot& argument) { return to_value(argument); });
  return interpreter.call_source(function_, std::move(values), place.range());
}

}  // namespace inlay::jinja
