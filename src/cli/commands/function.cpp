#include <algorithm>
#include <string>

#include "base/strings.h"
#include "call/call.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/jinja_output.h"
#include "cli/terminal.h"
#include "gotpl/functions/functions.h"

namespace inlay::cli {
namespace {

// What `inlay functions` prints, all made from the function table.

using call::Function;
using call::Group;
using call::Marking;

constexpr size_t kPageWidth = 120;

constexpr std::string_view kIntroduction = R"(# Functions

<!-- Made by `inlay functions -markdown > docs/functions.md`. Edit the function table, not this page. -->

inlay has all of Nomad's HCL functions, with Nomad's meanings, and adds those that read a source or mark a secret.
`inlay functions NAME` prints one entry, and `inlay eval EXPR` tries an expression.

A result is secret if any part of an argument is, unless the entry says otherwise. An error about a secret argument
says where the secret came from, and quotes nothing.

In a signature, `name?` may be left out and `name...` repeats. A `sequence` is a list, a tuple or a set, and an `object`
is an object or a map. Numbers and bools convert to strings, and back. Only a parameter marked `| null` takes null.
)";

constexpr std::string_view kDepartures = R"(
## Differences from Nomad

| Call | Nomad | inlay |
|---|---|---|
| `bcrypt` with a cost above 18, or a NUL in the password | computes it | an error |
| `cidrsubnet` with a negative argument | a network outside the given one | an error |
| `cidrhost` and `cidrsubnet` with an IPv4-mapped prefix (`::ffff:10.0.0.0/104`) | mixes the two families | IPv6 throughout |
| `cidrsubnets` from `0.0.0.0` | an error | the subnets |
| `csvdecode` of text with a byte-order mark | keeps it in the first column's name | drops it |
| `fileset` with `*`, `?`, `[` or `{` in the folder | reads it as a pattern | reads it as a name |
| `fileset` and `abspath` with a leading `~` | reads it as a name | your home folder |
| `fileset` with a pattern that leaves its folder and comes back (`../conf/*`) | the shortest paths | paths as the pattern spells them |
| `fileset` over a folder that cannot be read | leaves its files out | an error |
| `jsondecode` of a byte-order mark, or of a key repeated with another type | an error | the value |
| `jsondecode` of a lone surrogate, a number past 1e308, or a stray `]` or `}` at the end | a value | an error |
| `merge(null, [])` | `{}` | an error |
| `pow` with a fractional exponent | Go's `exp` | the C library's, so the last digit may differ |
| `rsadecrypt` with a PKCS #8 key | an error | the plaintext |
| `yamldecode` of `%YAML 1.2`, `\/`, `?` inside `[ ]`, an anchor or alias as a key, or hexadecimal past 64 bits | an error | the value |
)";

constexpr std::string_view kGoIntroduction = R"(# Functions of Go templates

<!-- Made by `inlay functions -go -markdown > docs/go-functions.md`. Edit the function table, not this page. -->

These are the functions that a [Go template](go-templates.md) can call. `inlay functions -go NAME` prints one entry.

A signature gives the arguments in the order in which they are written, so a piped value is the last. `name?` may be left
out and `name...` repeats. A `dict` is a map from JSON, Vault, the data layers or `sprig_dict`. An entry such as
`items.Keys` is a method, whose first parameter is the value before the dot.
)";

/// The functions of one language, whose pages differ a little from the other's.
struct FunctionTable {
  const call::Library& library;
  bool is_go;
};

std::string_view secrecy_note(Marking marking) {
  switch (marking) {
    case Marking::kElements: return " A secret element does not make the rest secret.";
    case Marking::kSecret:
    case Marking::kSecretAnswer: return " The result is secret.";
    default: return "";
  }
}

/// Gives a function's names besides its own.
std::vector<std::string> other_names_of(const Function& function) {
  std::vector<std::string> names;
  for (const auto& [other, name] : gotpl::functions::other_names()) {
    if (name == function.name()) names.push_back(fmt::format("`{}`", other));
  }
  return names;
}

std::string description(const Function& function, const FunctionTable& language, size_t width) {
  const std::vector<std::string> others = other_names_of(function);
  const std::string note = others.empty() ? "" : fmt::format(" It is also named {}.", join(others, " and "));
  return wrapped(fmt::format("{}{}", function.doc, language.is_go ? note : secrecy_note(function.marking)), width);
}

std::string example_line(const call::Example& example, const FunctionTable& language) {
  const std::string expression =
      language.is_go ? fmt::format("{{{{ {} }}}}", example.expression) : std::string(example.expression);
  return example.result.empty() ? expression : fmt::format("{}  # {}", expression, example.result);
}

/// A group without a title holds only other names of functions.
std::vector<Group> titled_groups(const FunctionTable& language) {
  std::vector<Group> groups(language.library.groups().begin(), language.library.groups().end());
  std::erase_if(groups, [](const Group& group) { return group.title.empty(); });
  return groups;
}

std::string index_row(const Group& group) {
  std::vector<std::string> links;
  links.reserve(group.functions.size());
  for (const Function& function : group.functions)
    links.push_back(fmt::format("[{}](#{})", function.name(), replace_all(ascii_lower(function.name()), ".", "")));
  return fmt::format("| {} | {} |\n", group.title, join(links, ", "));
}

/// The names, by group.
std::string function_list(const FunctionTable& language) {
  std::string page;
  for (const Group& group : titled_groups(language)) {
    std::vector<std::string_view> names;
    names.reserve(group.functions.size());
    for (const Function& function : group.functions) names.push_back(function.name());
    page += fmt::format("{}\n{}\n", styled(Stream::kOut, Style::kBold, group.title),
                        wrapped(join(names, " "), page_width(), "  "));
  }
  return page +
         fmt::format("Run 'inlay functions {}NAME' for what one does, and an example.\n", language.is_go ? "-go " : "");
}

std::string function_help(const Function& function, const FunctionTable& language) {
  return fmt::format("{}\n\n{}\nExample\n  {}\n", styled(Stream::kOut, Style::kBold, function.signature),
                     description(function, language, page_width()), example_line(function.example, language));
}

std::string left_out_table() {
  std::string page =
      "\n## Left out\n\nA template that names one of these is refused before anything is read.\n\n| Functions | Why "
      "|\n|---|---|\n";
  for (const auto& [names, reason] : gotpl::functions::left_out())
    page += fmt::format("| `{}` | {} |\n", replace_all(names, " ", "`, `"), reason);
  return page;
}

/// Gives docs/functions.md or docs/go-functions.md.
std::string function_reference(const FunctionTable& language) {
  std::string page =
      fmt::format("{}\n| Group | Functions |\n|---|---|\n", language.is_go ? kGoIntroduction : kIntroduction);
  for (const Group& group : titled_groups(language)) page += index_row(group);
  for (const Group& group : titled_groups(language)) {
    page += fmt::format("\n## {}\n", group.title);
    for (const Function& function : group.functions) {
      page += fmt::format("\n### {}\n\n`{}`\n\n{}\n```{}\n{}\n```\n", function.name(), function.signature,
                          description(function, language, kPageWidth), language.is_go ? "gotemplate" : "hcl",
                          example_line(function.example, language));
    }
  }
  return page.append(language.is_go ? left_out_table() : kDepartures);
}

constexpr Flag kFunctionFlags[] = {
    {.name = "go", .help = "Takes the functions of Go templates in place of HCL's"},
    {.name = "jinja", .help = "Takes Jinja's filters, tests, functions and lookups in place of HCL's functions"},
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

std::string page_for(const Arguments& arguments, const FunctionTable& language) {
  const call::Library& library = language.library;
  const bool json = arguments.is_set("json");
  if (arguments.is_set("markdown")) return function_reference(language);
  if (arguments.operands().empty()) return json ? json_page(json_rows(library)) : function_list(language);

  const std::string& name = arguments.operands().front();
  if (const Function* function = library.find(name)) {
    return json ? json_page({json_row(*function)}) : function_help(*function, language);
  }
  throw Error({.summary = "unknown function",
               .detail = fmt::format("there is no function \"{}\"", name),
               .suggestion = library.suggest(name),
               .hint = language.is_go ? Literal("run 'inlay functions -go' for the list")
                                      : Literal("run 'inlay functions' for the list")});
}

std::string jinja_page(const Arguments& arguments) {
  const bool json = arguments.is_set("json");
  if (arguments.is_set("markdown")) return jinja_reference();
  if (arguments.operands().empty()) return json ? json_page(jinja_json_rows(std::nullopt)) : jinja_list();

  const std::string& name = arguments.operands().front();
  std::vector<std::string> paragraphs = jinja_help(name);
  const call::Library library = project::all_functions();
  if (const Function* function = library.find(name); function != nullptr && function->is_shared_with_jinja()) {
    paragraphs.push_back(
        fmt::format("{}(...)\n  Works as in HCL, with named arguments for its options.\n  Run 'inlay functions {}' for "
                    "what it does.\n",
                    styled(Stream::kOut, Style::kBold, name), name));
  }
  if (!paragraphs.empty()) return json ? json_page(jinja_json_rows(name)) : join(paragraphs, "\n");
  throw Error({.summary = "unknown function",
               .detail = fmt::format("there is no filter, test, function or lookup \"{}\"", name),
               .suggestion = jinja_suggestion(name),
               .hint = "run 'inlay functions -jinja' for the list"});
}

int run_functions(const Arguments& arguments) {
  if (arguments.is_set("markdown") && (arguments.is_set("json") || !arguments.operands().empty()))
    throw Error({.summary = "-markdown prints the whole reference", .hint = "give it no NAME and no -json"});
  const bool is_go = arguments.is_set("go");
  if (arguments.is_set("jinja")) {
    if (is_go)
      throw Error({.summary = "these flags ask for different outputs", .hint = "pass only one of -go and -jinja"});
    print(Stream::kOut, jinja_page(arguments));
    return 0;
  }
  print(Stream::kOut, page_for(arguments, {is_go ? gotpl::functions::library() : project::all_functions(), is_go}));
  return 0;
}

}  // namespace

std::vector<Command> function_commands() {
  return {{.name = "functions",
           .operands = {.usage = "[NAME]", .most = 1},
           .summary = "List the functions of HCL, Go templates or Jinja, or explain one",
           .description = "Lists the functions that HCL expressions can call, which are Nomad's and those that read a "
                          "source. -go and -jinja list those of the two template languages instead. With a NAME, it "
                          "prints how that function is called and what it does.",
           .example = "inlay functions cidrsubnet\ninlay functions -jinja to_nice_yaml",
           .flags = {{"Flags", kFunctionFlags}},
           .run = run_functions}};
}

}  // namespace inlay::cli
