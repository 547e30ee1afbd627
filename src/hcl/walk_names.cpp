#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "base/suggest.h"
#include "hcl/operators.h"
#include "hcl/scanner.h"
#include "hcl/walker.h"
#include "typing/typing.h"
#include "value/unknown.h"

namespace inlay::hcl {
namespace {

constexpr std::string_view kVariables = "var";
constexpr std::string_view kLocals = "local";

/// The text that Nomad makes of an undefined name. It keeps the spaces after a `${`, and it repeats what stands before
/// each further `}` that follows. That is a fault, but a job must mean here what it means there.
std::string run_time_name(const Range& where) {
  const std::string_view source = where.file->text();
  const std::string_view before = trim_end(source.substr(0, where.begin), " ");
  if (!before.ends_with("${")) return fmt::format("${{{}}}", where.text());

  std::string text(source.substr(before.size() - 2, where.end - before.size() + 2));
  const size_t stop = std::min(source.find_first_not_of(" }", where.end + 1), source.size());
  for (size_t at = where.end + 1; at < stop; ++at) {
    if (source[at] == '}') text += source.substr(where.end, at - where.end);
  }
  return stop < source.size() ? text + "}" : text;
}

/// The keys of the first steps, as far as they are strings.
std::vector<std::string> names_in(std::span<const TraversalStep> constant_steps) {
  std::vector<std::string> names;
  for (const TraversalStep& step : constant_steps) {
    const Value& key = step.key->as<Constant>()->value;
    if (!key.is_text()) break;
    names.push_back(key.as_text());
  }
  return names;
}

const Value* first_name(std::span<const TraversalStep> constant_steps) {
  const Value* key = constant_steps.empty() ? nullptr : &constant_steps.front().key->as<Constant>()->value;
  return key != nullptr && key->is_text() ? key : nullptr;
}

const Scope* find_binding(std::string_view name, const Scope* scope) {
  while (scope != nullptr && scope->name != name) scope = scope->outer;
  return scope;
}

/// `key` is the name that follows `var`, or null if the whole object is used.
void refuse_unset_variable(const Module& module, const Value* key, const Range& where) {
  for (const Module::Unset& variable : module.unset_variables()) {
    if (key != nullptr && key->as_text() != variable.name) continue;
    Error error(variable.failure());
    error.note("it is used at " + where.place());
    throw Error(std::move(error));
  }
}

[[noreturn]] void refuse_name(const Name& name, const Range& where, const Scope* scope, const Module& module) {
  Suggester suggester(name.name);
  for (; scope != nullptr; scope = scope->outer) suggester.consider(scope->name);
  suggester.consider(kVariables);
  suggester.consider(kLocals);
  std::string suggestion = suggester.best();
  if (module.variables().find(name.name) != nullptr) suggestion = "var." + name.name;
  if (module.find_local(name.name)) suggestion = "local." + name.name;
  throw Error({.summary = "undefined name",
               .where = where,
               .detail = fmt::format("nothing is named \"{}\" here", name.name),
               .suggestion = suggestion,
               .hint = "put text in double quotes, and write $${ for a ${ that is meant for another program"});
}

[[noreturn]] void refuse_variable(const std::string& name, const Range& where, const Module& module) {
  throw Error({.summary = "no such variable",
               .where = where,
               .detail = fmt::format("var.{} is not defined", name),
               .suggestion = suggest(name, module.variables().entries() | std::views::transform(&Entry::key)),
               .hint = "declare it in a variable block, and set it with -var"});
}

[[noreturn]] void refuse_local(const std::string& name, const Range& where, const Module& module) {
  throw Error({.summary = "no such local",
               .where = where,
               .detail = fmt::format("local.{} is not defined", name),
               .suggestion = suggest(name, module.locals() | std::views::transform(&Attribute::name)),
               .hint = "define it in a locals block"});
}

}  // namespace

Value Walker::walk(const Name& node, const Range& where, const Scope* scope) {
  return find_root(node, where, {}, scope).value;
}

Value Walker::walk(const Traversal& node, const Range& /*where*/, const Scope* scope) {
  const std::span<const TraversalStep> steps = node.steps;
  const auto* name = node.root->as<Name>();
  const bool is_local = module_ != nullptr && name != nullptr && name->name == kLocals;
  if (is_local && steps.front().key && static_steps(node) == 0 && find_binding(kLocals, scope) == nullptr) {
    return follow(pick_local(steps.front(), scope), steps.subspan(1), scope);
  }
  Found root = name != nullptr ? find_root(*name, node.root->where, steps.first(static_steps(node)), scope)
                               : Found{evaluate(*node.root, scope)};
  return follow(std::move(root.value), steps.subspan(root.keys_taken), scope);
}

Found Walker::find_root(const Name& name, const Range& where, std::span<const TraversalStep> constant_steps,
                        const Scope* scope) {
  if (const Scope* bound = find_binding(name.name, scope)) return {bound->value};
  if (module_ == nullptr) {
    throw Error({.summary = "a name cannot be used here",
                 .where = where,
                 .hint = "put text in double quotes; compute values in a locals block"});
  }
  const Value* key = first_name(constant_steps);
  const bool is_variable = name.name == kVariables;
  const bool is_local = name.name == kLocals;
  if (is_variable) refuse_unset_variable(*module_, key, where);
  const auto is_declared = [&] { return key == nullptr || module_->variables().find(key->as_text()) != nullptr; };
  if (options_.names && !is_local && !(is_variable && is_declared())) {
    if (std::optional<Found> found = options_.names(name.name, names_in(constant_steps), context_)) return *found;
  }
  if (is_variable || is_local) return find_in_module(name, constant_steps);
  if (options_.undefined_names == EvaluatorOptions::UndefinedNames::kRefuse) refuse_name(name, where, scope, *module_);
  const Range whole = constant_steps.empty() ? where : where.through(constant_steps.back().where);
  return {Value::text(run_time_name(whole)), constant_steps.size()};
}

Found Walker::find_in_module(const Name& name, std::span<const TraversalStep> constant_steps) {
  const Value* key = first_name(constant_steps);
  const bool is_variable = name.name == kVariables;
  if (key == nullptr) return {is_variable ? module_->variables() : all_locals()};

  const Range& where = constant_steps.front().where;
  if (is_variable) {
    if (const Value* value = module_->variables().find(key->as_text())) return {*value, 1};
    refuse_variable(key->as_text(), where, *module_);
  }
  if (const auto position = module_->find_local(key->as_text(), defining_)) return {local(*position), 1};
  refuse_local(key->as_text(), where, *module_);
}

Value Walker::all_locals() {
  std::vector<Entry> all;
  for (size_t i = 0; i < std::min(defining_, module_->locals().size()); ++i) {
    const std::string& name = module_->locals()[i]->name;
    if (module_->find_local(name, defining_) == i) all.push_back({name, local(i)});
  }
  return Value::map(std::move(all));
}

Value Walker::pick_local(const TraversalStep& step, const Scope* scope) {
  const Value key = evaluate_required(Type::string(), *step.key, scope);
  if (key.is_unknown()) explore([&] { all_locals(); });
  const std::optional<size_t> position = key.is_text() ? module_->find_local(key.as_text(), defining_) : std::nullopt;
  if (position) return local(*position).marked(key.deep_mark().if_secret());
  // The lookup fails, or waits, as in any object that has these names.
  std::vector<Entry> names;
  names.reserve(module_->locals().size());
  for (const Attribute* definition : module_->locals()) names.push_back({definition->name, Value()});
  return look_up(Value::map(std::move(names)), key, step);
}

Value Walker::local(size_t position) {
  const Attribute& definition = *module_->locals()[position];
  LocalState& state = locals_[{position, context_.reader, context_.absence}];
  seen_ |= state.seen;
  if (state.value) return *state.value;
  if (state.error) throw Error(*state.error);
  if (state.evaluating) {
    throw Error({.summary = "a local depends on itself", .where = definition.where, .hint = "break the cycle"});
  }

  {
    const Override<bool> evaluating(state.evaluating, true);
    const Override<size_t> defining(defining_, position);
    const Override<std::vector<size_t>> outside_loops(context_.loop_path, {});
    const Override<Mark> seen(seen_, {});
    try {
      state.value = evaluate(*definition.value, nullptr);
    } catch (const Error& error) {
      state.error = error;
    }
    state.seen = seen_;
  }
  return local(position);
}

void Walker::check_unused_locals() {
  const Reader* real = context_.reader;
  const Override<Reader*> reader(context_.reader, &dry_reader_);
  for (size_t position = 0; position < module_->locals().size(); ++position) {
    const auto used = locals_.find({position, real, Absence::kReported});
    if (used == locals_.end() || !used->second.value) local(position);
  }
}

Value Walker::follow(Value value, std::span<const TraversalStep> steps, const Scope* scope) {
  for (size_t i = 0; i < steps.size(); ++i) {
    const TraversalStep& step = steps[i];
    seen_ |= value.mark();
    if (step.kind == TraversalStep::Kind::kSplat) {
      value = splat(value, step, steps.subspan(i + 1, step.reach), scope);
      i += step.reach;
    } else {
      value = look_up(value, evaluate_input(*step.key, scope), step);
    }
  }
  return value;
}

Value Walker::splat(const Value& value, const TraversalStep& step, std::span<const TraversalStep> each,
                    const Scope* scope) {
  if (!value.is_known()) return value.is_pending() ? value : opaque_from(value, step.where);
  const Descent descent(*this, step.where);
  if (value.is_null()) {
    const Type::Kind kind = value.declared_type().kind();
    if (kind == Type::Kind::kList || kind == Type::Kind::kSet || kind == Type::Kind::kTuple) {
      throw Error({.summary = "the list is null", .where = step.where, .hint = "give it a fallback with coalesce()"});
    }
    return Value::seq({}).marked(value.mark());
  }

  const Value sequence = value.is_seq() ? value : Value::seq({value});
  std::vector<Value> results;
  iterate(sequence, step.where, [&](const Value&, const Value& item) { results.push_back(follow(item, each, scope)); });
  const Type element = each.empty() ? sequence.declared_type() : Type();
  const bool stays_tuple = sequence.seq_kind() == SeqKind::kTuple;
  return (stays_tuple ? Value::seq(std::move(results)) : typing::make_list(std::move(results), element))
      .marked(sequence.mark());
}

}  // namespace inlay::hcl
