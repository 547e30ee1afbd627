// The parts of an input: a query of JMESPath, and the JSON that it searches.

#include "formats/json.h"
#include "fuzz/sealed.h"
#include "fuzz/targets.h"
#include "jinja/jinja.h"
#include "value/text.h"

namespace inlay::fuzz {

void read_jmespath(const std::string& input) {
  Value subject;
  may_refuse([&] { subject = formats::parse_json(make_source("subject", part(input, 1))); });
  const vars::Data variables =
      vars::Data::of(Value::map({{"query", Value::text(part(input, 0))}, {"subject", subject}}));
  may_refuse([&] {
    redacted(settle_sealed([&](Reader& reader) {
      jinja::Environment environment{
          .dialect = vars::Dialect::kAnsible, .variables = variables, .functions = &sealed_library()};
      environment.context.reader = &reader;
      return jinja::Engine(std::move(environment)).render(make_source("input", "{{ subject | json_query(query) }}"));
    }));
  });
}

}  // namespace inlay::fuzz
