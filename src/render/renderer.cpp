#include "render/renderer.h"

#include <sys/stat.h>

#include "base/suggest.h"
#include "hcl/evaluator.h"
#include "jinja/engine.h"
#include "render/print.h"
#include "render/stages.h"
#include "value/guard.h"
#include "value/unknown.h"
#include "vars/vars.h"

namespace inlay::render {
namespace {

std::optional<vars::Data> member(const vars::Data& map, const std::string& key) {
  if (std::optional<vars::Data> found = map.find(key)) return found;
  for (const vars::Member& each : map.members()) {
    if (each.key.text() == key) return each.value;
  }
  return std::nullopt;
}

vars::Data joined(const vars::Data& lower, const vars::Data& upper) {
  std::vector<vars::Member> members = lower.members();
  for (vars::Member& each : upper.members()) members.push_back(std::move(each));
  return vars::Data::map(members);
}

}  // namespace

Variables Variables::with(const Value& top) const {
  if (top.is_known()) return with(vars::Data::of(top));
  Variables result = *this;
  if (!unresolved.is_pending()) result.unresolved = top;
  return result;
}

Variables Variables::with(const vars::Data& top) const {
  Variables result = *this;
  if (top.is_map()) result.names = joined(names, top);
  return result;
}

Renderer::Renderer(Workbench& workbench, Variables variables, Reader& reader)
    : workbench_(workbench), variables_(std::move(variables)), reader_(reader) {}

Renderer::~Renderer() = default;

Value Renderer::render(const Input& input) {
  const Payload result = run(input);
  if (!result.data) return result.text;
  const Value value = evaluate(*result.data);
  return guard({&value, 1}, Reach::kDeep, input.where,
               [&] { return Value::text(result.syntax == "json" ? print_json(value) : print_yaml(value)); });
}

Input Renderer::file(const std::string& path, std::string pipe, Range where) {
  struct stat status{};
  const bool is_regular = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  try {
    const Value text = reader_.file(path);
    if (pipe.empty() && text.is_text()) refuse_wide_ciphertext(text.as_text(), path);
    return {.name = path,
            .text = text,
            .kind = is_regular ? Input::Kind::kFile : Input::Kind::kStream,
            .pipe = std::move(pipe),
            .where = where};
  } catch (Error& error) {
    error.locate(where);
    throw;
  }
}

Value Renderer::evaluate(const vars::Data& data) {
  return variables_.unresolved.is_pending() ? Value::pending() : engine(variables_.dialect, "").evaluate(data);
}

Value Renderer::call(std::string_view function, Value argument, const Range& where) {
  const call::Library& library = workbench_.functions();
  return library.call(*library.find(function), {std::move(argument)}, {}, where, {.reader = &reader_});
}

jinja::Engine& Renderer::engine(vars::Dialect dialect, const std::string& folder) {
  std::unique_ptr<jinja::Engine>& made = engines_[{dialect, folder}];
  if (made) return *made;
  const auto load = [this](const std::string& path) {
    const Value text = reader_.file(path);
    if (text.is_text()) refuse_wide_ciphertext(text.as_text(), path);
    const bool is_encrypted = text.is_text() && is_wholly_encrypted(text.as_text());
    return is_encrypted ? call("decrypt_file", Value::text(path), {}) : text;
  };
  vars::Data names = variables_.names;
  if (dialect != variables_.dialect) names = joined(variables_.salt_names, names);
  made = std::make_unique<jinja::Engine>(jinja::Environment{.dialect = dialect,
                                                            .variables = names,
                                                            .folders = variables_.folders,
                                                            .load = load,
                                                            .functions = &workbench_.functions(),
                                                            .context = {.reader = &reader_, .folder = folder}});
  return *made;
}

hcl::Dialect Renderer::hcl_dialect() {
  return {.names = [this](std::string_view name, std::span<const std::string> keys, const Context& /*context*/) {
    return find(name, keys);
  }};
}

std::optional<hcl::Found> Renderer::find(std::string_view name, std::span<const std::string> keys) {
  if (variables_.unresolved.is_pending()) return hcl::Found{Value::pending()};
  if (name == "var") {
    std::optional<hcl::Found> found = keys.empty() ? std::nullopt : find(keys.front(), keys.subspan(1));
    if (found) ++found->keys_taken;
    return found;
  }
  for (const vars::Data& map : {variables_.names, variables_.data}) {
    if (const std::optional<vars::Data> found = map.find(name)) return descend(*found, keys);
  }
  if (variables_.unresolved.is_unknown()) return hcl::Found{opaque_from(variables_.unresolved, {})};
  if (name == "data") return descend(variables_.data.is_map() ? variables_.data : vars::Data::map({}), keys);
  return std::nullopt;
}

/// Evaluates no more than the part that the keys name, so that its neighbours need no key and no server.
hcl::Found Renderer::descend(vars::Data data, std::span<const std::string> keys) {
  size_t taken = 0;
  for (; taken < keys.size() && data.is_map(); ++taken) {
    const std::optional<vars::Data> inner = member(data, keys[taken]);
    if (!inner) {
      Suggester suggester(keys[taken]);
      for (const vars::Member& each : data.members()) {
        if (!vars::mark_of_key(each.key).secret()) suggester.consider(each.key.text());
      }
      throw Error({.summary = "the data has no such key",
                   .detail = fmt::format("there is no \"{}\"", keys[taken]),
                   .suggestion = suggester.best(),
                   .hint = "run 'inlay data' with the same flags to see what there is"});
    }
    data = *inner;
  }
  return {evaluate(data), taken};
}

}  // namespace inlay::render
