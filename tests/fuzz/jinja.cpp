// The parts of an input: a template, its variables as YAML, and the text of the file `other`.

#include "jinja/jinja.h"

#include <fstream>

#include "fuzz/sealed.h"
#include "fuzz/targets.h"
#include "value/text.h"

namespace inlay::fuzz {
namespace {

/// The first two go to the file system past `Environment::load`, and the last is slow on purpose.
bool strays(const std::string& input) {
  const auto has = [&](const char* name) { return input.find(name) != std::string::npos; };
  return has("fileglob") || has("vaulted_file") || has("password_hash");
}

void render_in(vars::Dialect dialect, const std::string& input) {
  vars::Data variables;
  may_refuse([&] {
    const vars::Data read = vars::read_yaml(make_source("data", part(input, 1)), dialect);
    if (read.is_map()) variables = vars::with_armor_opened(read, dialect);
  });
  const auto with_engine = [&](FunctionRef<Value(jinja::Engine&)> use) {
    may_refuse([&] {
      redacted(settle_sealed([&](Reader& reader) {
        jinja::Environment environment{.dialect = dialect, .variables = variables, .functions = &sealed_library()};
        environment.load = [&](const std::string& /*path*/) { return Value::text(part(input, 2)); };
        environment.context.reader = &reader;
        jinja::Engine engine(std::move(environment));
        return use(engine);
      }));
    });
  };
  const SourcePtr source = make_source("input", part(input, 0));
  with_engine([&](jinja::Engine& engine) { return engine.render(source); });
  if (variables.is_map()) with_engine([&](jinja::Engine& engine) { return engine.evaluate(variables); });
}

}  // namespace

void read_jinja(const std::string& input) {
  if (strays(input)) return;
  const std::ofstream findable("other");
  render_in(vars::Dialect::kAnsible, input);
  render_in(vars::Dialect::kSalt, input);
}

}  // namespace inlay::fuzz
