#include <algorithm>

#include "base/staged_file.h"
#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/config_output.h"
#include "cli/flags.h"
#include "cli/key_output.h"
#include "cli/terminal.h"
#include "config/reader.h"
#include "formats/json.h"
#include "nomad_agent/nomad_agent.h"

namespace inlay::cli {
namespace {

using layers::Finding;
using layers::Layers;
using layers::View;

constexpr Flag kSchema = {"schema", "inlay|nomad",
                          "Whose configuration it is: inlay's or a Nomad agent's (default: inlay)"};
constexpr Flag kJson = {"json", "", "Prints JSON"};
constexpr Flag kStrict = {"strict", "", "Fails on warnings too"};

constexpr Flag kShowFlags[] = {
    kSchema,
    {"intended", "", "For a Nomad agent, prints what its files intend, where the last explicit value wins"},
    kJson,
    {"reveal", "", "Prints secrets in place of (sensitive)"},
};
constexpr Flag kCheckFlags[] = {kSchema, kStrict, kJson};
constexpr Flag kFlattenFlags[] = {
    kSchema, kStrict, {"out", "PATH", "Writes to this file, with mode 0600, not to standard output"}};
constexpr Flag kKeysFlags[] = {kSchema, kJson, {"markdown", "", "Prints the whole reference of inlay.hcl as Markdown"}};

enum class Schema { kInlay, kNomad };

Schema schema_of(const Arguments& arguments) {
  const std::string name = arguments.value("schema").value_or("inlay");
  if (name == "inlay" || name == "nomad") return name == "inlay" ? Schema::kInlay : Schema::kNomad;
  throw Error({.summary = "unknown schema", .detail = name, .hint = "choose inlay or nomad"});
}

/// `more_paths` are read after those of `-config`.
config::InlayLayers read_layers(const Arguments& arguments, std::span<const std::string> more_paths) {
  layers::Request request = config_request(arguments);
  request.paths.insert(request.paths.end(), more_paths.begin(), more_paths.end());
  if (schema_of(arguments) == Schema::kInlay) {
    static const call::Library kFunctions = project::all_functions();
    return config::read_inlay_layers(request, kFunctions);
  }
  if (request.paths.empty()) {
    throw Error({.summary = "no configuration was named", .hint = "give the agent's -config paths, in its order"});
  }
  return {nomad_agent::read_layers(request)};
}

View view_of(const Arguments& arguments) {
  return schema_of(arguments) == Schema::kNomad && !arguments.is_set("intended") ? View::kNomad : View::kIntended;
}

/// Under `-strict` every finding is an error.
std::vector<Finding> findings_of(const Layers& layers, const Arguments& arguments) {
  std::vector<Finding> findings = layers.printable_findings();
  if (arguments.is_set("strict")) {
    for (Finding& finding : findings) finding.diagnostic.severity = Severity::kError;
  }
  return findings;
}

size_t count_errors(const std::vector<Finding>& findings) {
  const auto severity = [](const Finding& finding) { return finding.diagnostic.severity; };
  return static_cast<size_t>(std::ranges::count(findings, Severity::kError, severity));
}

void report_all(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    report(finding.diagnostic);
    print(Stream::kErr, "\n");
  }
}

int show(const Arguments& arguments) {
  auto layers = read_layers(arguments, arguments.operands());
  if (schema_of(arguments) == Schema::kInlay) config::check_services(layers);
  layers.expect_readable();
  if (arguments.is_set("json")) {
    const Value merged = disclosed(layers::nested_value(*layers.root, view_of(arguments)), disclosure_of(arguments));
    print(Stream::kOut, formats::to_json(merged, {.indent = 2}) + "\n");
  } else {
    print(Stream::kOut, list_values(layers::explanations(*layers.root, view_of(arguments)), disclosure_of(arguments)));
  }
  return 0;
}

int explain(const Arguments& arguments) {
  const auto layers = read_layers(arguments, std::span(arguments.operands()).subspan(1));
  layers.expect_readable();
  const std::string& key = arguments.operands().front();
  const std::vector<layers::Explanation> explanations = layers::explanations(*layers.root, key, view_of(arguments));
  if (arguments.is_set("json")) {
    print(Stream::kOut, explanation_json(explanations, disclosure_of(arguments)));
  } else {
    print(Stream::kOut, explanations.empty() ? key + " is not set: no layer touches it, and it has no default\n"
                                             : explanation_text(explanations, disclosure_of(arguments)));
  }
  return 0;
}

int check_config(const Arguments& arguments) {
  auto layers = read_layers(arguments, arguments.operands());
  std::vector<std::string> notes;
  if (schema_of(arguments) == Schema::kNomad) {
    if (layers.is_readable()) notes = nomad_agent::needed_flags(layers);
    nomad_agent::check_differences(layers);
    nomad_agent::check_values(layers);
  } else {
    config::check_services(layers);
    for (const hcl::Module::Unset& variable : layers.program->module.unset_variables()) {
      notes.push_back(fmt::format("var.{} has no value, so the settings that use it are not checked", variable.name));
    }
  }
  const std::vector<Finding> findings = findings_of(layers, arguments);
  const size_t errors = count_errors(findings);
  if (arguments.is_set("json")) {
    print(Stream::kOut, findings_json(findings, notes));
  } else {
    report_all(findings);
    for (const std::string& note : notes) print(Stream::kOut, "note: " + note + "\n");
    print(Stream::kOut, fmt::format("{} checked: {}, {}.\n", counted(layers.files.size(), "file"),
                                    counted(errors, "error"), counted(findings.size() - errors, "warning")));
  }
  return errors == 0 ? 0 : 1;
}

int flatten(const Arguments& arguments) {
  auto layers = read_layers(arguments, arguments.operands());
  layers.expect_readable();
  const std::string text =
      schema_of(arguments) == Schema::kNomad ? nomad_agent::flattened(layers) : config::flatten_inlay(layers);
  const std::vector<Finding> findings = findings_of(layers, arguments);
  report_all(findings);
  if (count_errors(findings) > 0) return 1;
  if (const std::string out = arguments.value("out").value_or("-"); out != "-") {
    write_file(out, text, {.mode = 0600});
  } else {
    print(Stream::kOut, text);
  }
  return 0;
}

std::string keys_page(const Arguments& arguments) {
  const bool is_inlay = schema_of(arguments) == Schema::kInlay;
  const layers::Key& schema = is_inlay ? config::inlay_schema() : nomad_agent::agent_schema();
  const bool wants_all = arguments.operands().empty();
  if (arguments.is_set("markdown")) {
    if (is_inlay && wants_all && !arguments.is_set("json")) return settings_reference(schema);
    throw Error({.summary = "-markdown prints the whole reference", .hint = "give it no KEY, no -json and no -schema"});
  }
  const SchemaKeys chosen = wants_all ? keys_inside(schema) : keys_at(schema, arguments.operands().front());
  if (arguments.is_set("json")) return keys_json(chosen);
  if (!is_inlay) return keys_text(chosen);
  return wants_all ? keys_text(chosen) + "\nRun 'inlay config keys KEY' for what a key or a block means.\n"
                   : keys_help(chosen);
}

int keys(const Arguments& arguments) {
  print(Stream::kOut, keys_page(arguments));
  return 0;
}

std::vector<FlagGroup> with_layer_flags(std::span<const Flag> own) {
  return {{"Flags", own}, config_flags(), variable_flags()};
}

}  // namespace

std::vector<Command> config_commands() {
  constexpr Operands kPaths = {"[PATH...]", 0, Operands::kMany};
  return {
      {.name = "config show",
       .operands = kPaths,
       .summary = "Print the merged configuration, with the origin of each value",
       .description = "Prints each value of inlay's configuration and where it came from, with secrets hidden. With "
                      "'-schema nomad', it prints what a Nomad agent will really use, even where Nomad merges its "
                      "files wrongly. A PATH counts as one more -config. Nothing is contacted.",
       .example = "inlay config show\ninlay config show -schema nomad -config base.d -config local.d",
       .flags = with_layer_flags(kShowFlags),
       .run = show},
      {.name = "config explain",
       .operands = {"KEY [PATH...]", 1, Operands::kMany},
       .summary = "Print every layer that touches a key, which one won, and why",
       .description = "Prints the value that each default, environment variable, file and flag gives KEY, and says "
                      "which one won. KEY is a dotted path, such as vault.default.address, and may name a whole block. "
                      "You may leave out the cluster name 'default'.",
       .example = "inlay config explain vault.address\ninlay config explain vault.address -schema nomad -config base.d "
                  "-config local.d",
       .flags = with_layer_flags(kShowFlags),
       .run = explain},
      {.name = "config check",
       .operands = kPaths,
       .summary = "Find all that is wrong with a configuration",
       .description = "Reports each fault with its file and line, and exits with 1 if one is an error. Nothing is "
                      "contacted.\n\nWith '-schema nomad', it fails on whatever Nomad would reject, and wherever the "
                      "agent would not get the value that the files intend. A key that Nomad ignores is a warning.",
       .example = "inlay config check\ninlay config check -schema nomad -strict /etc/nomad.d",
       .flags = with_layer_flags(kCheckFlags),
       .run = check_config},
      {.name = "config flatten",
       .operands = kPaths,
       .summary = "Write one file that gives the intended values",
       .description = "Merges all that the files and flags set into one file. That file holds tokens and passwords in "
                      "plain text. A value that cannot be written in a file is left out, with a warning.",
       .example = "inlay config flatten -schema nomad -config base.d -config local.d -out agent.hcl",
       .flags = with_layer_flags(kFlattenFlags),
       .run = flatten},
      {.name = "config keys",
       .operands = {"[KEY]", 0, 1},
       .summary = "List the keys of inlay.hcl, or explain one",
       .description = "Lists each key of inlay.hcl with its type, its rule for merging and its default. A * stands for "
                      "a block's label or name. With a KEY, it explains that key, or every key of that block. With "
                      "'-schema nomad', it lists the keys of a Nomad agent's files.",
       .example = "inlay config keys watch.poll\ninlay config keys -schema nomad",
       .flags = {{"Flags", kKeysFlags}},
       .run = keys},
  };
}

}  // namespace inlay::cli
