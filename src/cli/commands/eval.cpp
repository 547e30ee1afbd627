#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "formats/json.h"
#include "hcl/hcl.h"
#include "hcl/print.h"
#include "value/text.h"

namespace inlay::cli {
namespace {

constexpr Flag kEvalFlags[] = {
    {"json", "", "Prints the value as JSON"},
    {"reveal", "", "Prints secrets in place of (sensitive)"},
};

int evaluate(const Arguments& arguments) {
  const std::string& text = arguments.operands().front();
  const hcl::ExprPtr expression =
      hcl::parse_expression(text == "-" ? read_source(text) : make_source("<expression>", text));
  const hcl::Module module({}, variable_inputs(arguments, hcl::VariableInputs::Undeclared::kAccept));

  Session session(session_options(arguments));
  SourceReading run(session);
  const resolve::Outcome outcome = run.settle(
      [&](Reader& reader) { return hcl::Evaluator(module, session.functions(), reader).evaluate(*expression); });

  const bool reveal = arguments.is_set("reveal");
  const Value shown = reveal ? outcome.value : redacted(outcome.value);
  const std::string printed = arguments.is_set("json")
                                  ? formats::to_json(shown, {.keys = formats::JsonStyle::Keys::kSorted})
                                  : hcl::print(shown);
  print(Stream::kOut, printed + "\n");
  if (reveal) run.keep();  // A credential that was hidden reached nobody.
  return 0;
}

}  // namespace

std::vector<Command> eval_commands() {
  return {{
      .name = "eval",
      .operands = {"EXPRESSION", 1, 1},
      .summary = "Evaluate one HCL expression",
      .description = R"(
Evaluates one HCL expression and prints its value, with secrets hidden. Functions mean what they
mean in a Nomad job; 'inlay functions' lists them. Give - to read the expression from standard input.)",
      .example = R"(
inlay eval '"postgres://app:${vault("secret/web", "password")}@db/app"'
inlay eval -json -var net=10.0.0.0/16 'cidrsubnets(var.net, 8, 8)')",
      .flags = with_session_flags({{"Flags", kEvalFlags}, variable_flags()}),
      .run = evaluate,
  }};
}

}  // namespace inlay::cli
