#include "cli/commands.h"
#include "cli/function_pages.h"
#include "cli/json_report.h"
#include "cli/project_flags.h"
#include "cli/terminal.h"

namespace inlay::cli {
namespace {

using call::Function;

constexpr Flag kFunctionFlags[] = {
    {.name = "json", .help = "Prints the functions, or the one named, as JSON"},
    {.name = "markdown", .help = "Prints the whole reference as Markdown"},
};

Value json_row(const Function& function) {
  const auto& [expression, result] = function.example;
  return Value::map({{"name", Value::text(function.name())},
                     {"signature", Value::text(function.signature)},
                     {"description", Value::text(function.doc)},
                     {"example", Value::text(expression)},
                     {"example_result", result.empty() ? Value() : Value::text(result)}});
}

std::vector<Value> json_rows(const call::Library& library) {
  std::vector<Value> rows;
  for (const call::Group& group : library.groups()) {
    for (const Function& function : group.functions) rows.push_back(json_row(function));
  }
  return rows;
}

std::string json_page(std::vector<Value> rows) { return json_report({{"functions", Value::seq(std::move(rows))}}); }

std::string page_for(const Arguments& arguments, const call::Library& library) {
  const bool json = arguments.is_set("json");
  if (arguments.is_set("markdown")) {
    if (!json && arguments.operands().empty()) return function_reference(library);
    throw Error({.summary = "-markdown prints the whole reference", .hint = "give it no NAME and no -json"});
  }
  if (arguments.operands().empty()) return json ? json_page(json_rows(library)) : function_list(library);

  const std::string& name = arguments.operands().front();
  if (const Function* function = library.find(name)) {
    return json ? json_page({json_row(*function)}) : function_help(*function);
  }
  throw Error({.summary = "unknown function",
               .detail = fmt::format("there is no function \"{}\"", name),
               .suggestion = library.suggest(name),
               .hint = "run 'inlay functions' for the list"});
}

int run_functions(const Arguments& arguments) {
  print(Stream::kOut, page_for(arguments, project::all_functions()));
  return 0;
}

}  // namespace

std::vector<Command> function_commands() {
  return {{.name = "functions",
           .operands = {.usage = "[NAME]", .most = 1},
           .summary = "List the functions of HCL, or explain one",
           .description = "Lists the functions that expressions can call: Nomad's, and those that read a source.\n"
                          "With a NAME, prints that function's signature, what it does and an example.",
           .example = "inlay functions cidrsubnet",
           .flags = {{"Flags", kFunctionFlags}},
           .run = run_functions}};
}

}  // namespace inlay::cli
