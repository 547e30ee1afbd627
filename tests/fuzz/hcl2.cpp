#include "fuzz/sealed.h"
#include "fuzz/targets.h"
#include "hcl/hcl.h"
#include "hcl/print.h"
#include "value/text.h"

namespace inlay::fuzz {
namespace {

void evaluate_body(hcl::Evaluator& evaluator, const hcl::Body& body, const hcl::Scope* scope) {
  for (const hcl::Attribute& attribute : body.attributes)
    hcl::print(redacted(evaluator.evaluate(*attribute.value, scope)));
  for (const hcl::Block& block : body.blocks) {
    if (hcl::Module::declares(block)) continue;
    evaluator.expand(block, scope,
                     [&](const hcl::BlockInstance& made) { evaluate_body(evaluator, made.body, made.scope); });
  }
}

void evaluate_alone(const hcl::Expr& expression) {
  const hcl::Module empty;
  hcl::print(redacted(settle_sealed(
      [&](Reader& reader) { return hcl::Evaluator(empty, sealed_library(), reader).evaluate(expression); })));
}

void evaluate_file(const hcl::Body& body) {
  const hcl::Body* bodies[] = {&body};
  const hcl::Module module(bodies, {});
  settle_sealed([&](Reader& reader) {
    hcl::Evaluator evaluator(module, sealed_library(), reader,
                             {.undefined_names = hcl::EvaluatorOptions::UndefinedNames::kRunTime});
    evaluate_body(evaluator, body, nullptr);
    evaluator.check_unused_locals();
    return Value();
  });
}

}  // namespace

void read_hcl2(const std::string& input) {
  const SourcePtr source = make_source("input", input);
  may_refuse([&] { evaluate_alone(*hcl::parse_expression(source)); });
  may_refuse([&] { evaluate_alone(*hcl::parse_template(source)); });
  may_refuse([&] { evaluate_file(hcl::parse_body(source)); });
}

}  // namespace inlay::fuzz
