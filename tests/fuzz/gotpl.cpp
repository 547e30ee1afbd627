// The parts of an input: a Go template, the JSON that each source answers, and the text of each file.
#include "gotpl/gotpl.h"

#include "formats/json.h"
#include "fuzz/sealed.h"
#include "fuzz/targets.h"
#include "gotpl/functions/functions.h"
#include "value/text.h"

namespace inlay::fuzz {

void read_gotpl(const std::string& input) {
  // These two are slow on purpose.
  if (input.find("bcrypt") != std::string::npos || input.find("htpasswd") != std::string::npos) return;
  Value reply;
  may_refuse([&] { reply = formats::parse_json(part(input, 1)); });
  may_refuse([&] {
    const gotpl::TemplateFile file = gotpl::parse(make_source("input", part(input, 0)));
    gotpl::functions::check_functions(file);
    const auto render = [&](Reader& reader) {
      const gotpl::RenderInputs inputs{.functions = &gotpl::functions::library(),
                                       .context = Context{.reader = &reader},
                                       .load = [&](const std::string& /*path*/) { return Value::text(part(input, 2)); },
                                       .sources = &sealed_library()};
      return gotpl::render(file, inputs).text;
    };
    const Value text = settle_sealed(render, reply);
    expect(text.is_text() || text.is_unknown(), "a template that has settled gives a text");
    redacted(text);
  });
}

}  // namespace inlay::fuzz
