#include "base/file.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "hcl/hcl.h"
#include "jinja/jinja.h"
#include "render/stages.h"
#include "sources/refs.h"
#include "value/unknown.h"
#include "vars/vars.h"

namespace inlay::render {
namespace {

[[noreturn]] void refuse_name(std::string_view name, Renderer& renderer) {
  Suggester suggester(name);
  for (const vars::Member& each : renderer.variables().names.members()) {
    if (!vars::mark_of_key(each.key).secret()) suggester.consider(each.key.text());
  }
  const bool is_local = renderer.runtime().module().find_local(name).has_value();
  throw Error({.summary = "undefined name",
               .detail = fmt::format("`{}` is not set", name),
               .suggestion = is_local ? fmt::format("local.{}", name) : suggester.best(),
               .hint = "set it with -data or -var, or write $${ for a ${ that is meant for another program"});
}

/// In a template a bare name is a variable, so a missing one is not text that lacks its quotes.
hcl::EvaluatorOptions template_options(Renderer& renderer) {
  return {.names = [&renderer, names = renderer.hcl_options().names](
                       std::string_view name, std::span<const std::string> keys, const Context& context) {
    std::optional<hcl::Found> found = names(name, keys, context);
    if (!found && name != "var") refuse_name(name, renderer);
    return found;
  }};
}

Payload run_jinja_in(vars::Dialect dialect, const StageCall& step, const Payload& payload) {
  step.refuse_live_values(payload, {"{{", "{%", "{#"});
  const Value& unresolved = step.renderer.variables().unresolved;
  if (unresolved.is_pending()) return {.text = unresolved};

  const bool has_header = payload.text.as_text().starts_with("#jinja2:");
  const SourcePtr source = step.source(payload, has_header ? "" : "{#\n+#}");
  try {
    return {.text = step.renderer.engine(dialect, folder_of(step.input.name)).render(source)};
  } catch (const Error& error) {
    // The name that it lacks may be in the layer that this run does not read.
    if (!unresolved.is_unknown() || !error.catchable()) throw;
    sources::note_unseen(step.renderer.reader(), step.input.name,
                         "the rest of the template needs data that is not known yet");
    return {.text = opaque_from(unresolved, {})};
  }
}

Payload run_hcl(const StageCall& step, Payload payload) {
  if (is_go_by_content(step, payload)) return run_go_template(step, std::move(payload));
  step.refuse_live_values(payload, {"${", "%{"});
  const SourcePtr source = step.source(payload, "${\"\"\n}");

  Runtime& runtime = step.renderer.runtime();
  const Mark mark = source->secret() ? payload.text.deep_mark() : Mark();
  try {
    const hcl::Expr& parsed = runtime.hcl_template(source);
    hcl::Evaluator evaluator(runtime.module(), runtime.functions(), step.renderer.reader(),
                             template_options(step.renderer));
    const Value text = evaluator.evaluate_as(Type::string(), parsed);
    return {.text = text.marked(mark)};
  } catch (Error& error) {
    error.locate(Range::of(source, 0, 0));
    throw;
  }
}

Payload run_jinja(const StageCall& step, Payload payload) {
  return run_jinja_in(step.renderer.variables().dialect, step, payload);
}

Payload run_salt_jinja(const StageCall& step, Payload payload) {
  return run_jinja_in(vars::Dialect::kSalt, step, payload);
}

constexpr Stage kTemplateStages[] = {
    {"hcl", Stage::Kind::kParser, Form::kText, Form::kText, ".tpl .tftpl", run_hcl},
    {"consul-template", Stage::Kind::kParser, Form::kText, Form::kText, ".ctmpl .gotmpl .gotpl .tmpl", run_go_template},
    {"jinja", Stage::Kind::kParser, Form::kText, Form::kText, ".j2 .jinja .jinja2", run_jinja},
    {"salt-jinja", Stage::Kind::kParser, Form::kText, Form::kText, "", run_salt_jinja},
};

}  // namespace

StageRows template_stages() { return kTemplateStages; }

}  // namespace inlay::render
