// The commands that take the place of consul-template, envconsul and Vault Agent, and `config convert`.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <map>

#include "base/file.h"
#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/commands/shared_commands.h"
#include "cli/flags.h"
#include "cli/program_flags.h"
#include "cli/terminal.h"
#include "ct_config/ct_config.h"
#include "files/rendering.h"

namespace inlay::cli {
namespace {

using ct_config::Conversion;
using ct_config::Tool;

/// The exit statuses of consul-template and envconsul. Vault Agent has 0 and 1.
constexpr int kStoppedStatus = 12;
constexpr int kFlagStatus = 13;
constexpr int kRunStatus = 14;
constexpr int kConfigurationStatus = 15;

constexpr Flag kConfig = {"config", "PATH", "A configuration file or folder; repeatable, the later wins"};
constexpr Flag kOnce = {"once", "", "Reads once and follows no change; leases stay valid until they end"};
constexpr Flag kVersion = {"version", "", "Prints inlay's version", "v"};

constexpr Flag kTemplateFlags[] = {
    kConfig,
    kOnce,
    {"dry", "", "Prints the files that would change, with secrets hidden, and issues nothing"},
    {"parse-only", "", "Checks the configuration and the templates, and contacts nothing"},
    {"reveal", "", "Shows secrets under -dry"},
    kVersion,
};
constexpr Flag kEnvconsulFlags[] = {kConfig, kOnce, kVersion};
constexpr Flag kAgentFlags[] = {kConfig};

/// These go to `apply`, `watch` or `exec` as they are.
constexpr Flag kOwnFlags[] = {
    {"allow-command", "", "Lets a template run programs with the function 'plugin'"},
    {"listen", "[IP:]PORT", "Serves /health, /ready and /metrics; on 127.0.0.1 unless an IP is given"},
    kMaskFlag,
    {"pass-env", "NAME", "Hands the program a credential that inlay used, such as VAULT_TOKEN; a glob; repeatable"},
    {"state", "DIR", "The state folder (default: one under ~/.local/state/inlay, or none if that cannot be written)"},
};

template <Tool kTool, ct_config::ToolFlag::Effect kEffect>
std::span<const Flag> tool_flags() {
  static const std::vector<Flag> flags = [] {
    std::vector<Flag> chosen;
    for (const ct_config::ToolFlag& flag : ct_config::flags_of(kTool)) {
      if (flag.effect == kEffect) chosen.push_back({flag.name, flag.value, flag.keys});
    }
    return chosen;
  }();
  return flags;
}

template <Tool kTool>
std::vector<FlagGroup> flag_groups(std::span<const Flag> modes) {
  using enum ct_config::ToolFlag::Effect;
  std::vector<FlagGroup> groups = {
      {"Flags", modes},
      {.title = "Flags that set a key of the tool's configuration", .gather = tool_flags<kTool, kSetsKey>},
      {.title = "Flags that are accepted, and have no effect", .gather = tool_flags<kTool, kNone>}};
  // The keys that are refused in Vault Agent's files have no flags.
  if (kTool != Tool::kVaultAgent) {
    groups.push_back(
        {.title = "Flags that are refused, since inlay lacks their feature", .gather = tool_flags<kTool, kRefused>});
  }
  groups.push_back({"Added to the stand-ins", kOwnFlags});
  return groups;
}

ct_config::ToolRun tool_run(Tool tool, const Arguments& arguments) {
  ct_config::ToolRun run{.tool = tool,
                         .paths = arguments.values("config"),
                         .program = arguments.operands(),
                         .once = arguments.is_set("once"),
                         .dry = arguments.is_set("dry") || arguments.is_set("parse-only")};
  for (const auto& [flag, value] : arguments.given()) run.flags.push_back({flag, value});
  return run;
}

/// Converts the configuration, and makes the checks that need no server.
Conversion checked_conversion(const ct_config::ToolRun& run) {
  Conversion conversion = ct_config::convert(run);
  ct_config::check_destinations(conversion.files);
  return conversion;
}

/// The tools keep no state, so their users may have nowhere to put one. Without it, a restart issues certificates anew.
std::string usable_state_folder(const ct_config::ToolRun& run, const Conversion& conversion) {
  if (run.dry || conversion.files.empty()) return std::string(files::kNoStateFolder);
  std::string identity(name_of(run.tool));
  for (const std::string& path : run.paths) identity += '\0' + absolute_path(path);
  if (run.paths.empty()) identity += '\0' + absolute_path(conversion.files.front().destination);
  try {
    files::State state(files::default_state_folder(identity), files::State::Use::kWrite);
    state.save();  // The files that the other tool wrote are no sign of a lost state.
    return state.folder();
  } catch (const Error&) {
    return std::string(files::kNoStateFolder);
  }
}

/// Gives the command line of the command that does the work. Its configuration is converted again at each reload.
Arguments inlays_arguments(const Arguments& arguments, const ct_config::ToolRun& run, const Conversion& conversion) {
  std::vector<Arguments::Given> given = {{"forget", "true"}, {"report-to-stderr", "true"}};
  if (conversion.once) given.push_back({"allow-expiring", "true"});
  if (!arguments.value("state")) given.push_back({"state", usable_state_folder(run, conversion)});
  std::ranges::copy_if(arguments.given(), std::back_inserter(given), [](const Arguments::Given& one) {
    return std::ranges::count(kOwnFlags, one.flag, &Flag::name) > 0;
  });
  Arguments result(std::move(given), {});
  result.configure = [&run](layers::Request& request) {
    Conversion present = checked_conversion(run);
    request.paths.clear();
    request.text =
        make_source(fmt::format("<inlay config convert -from {}>", name_of(run.tool)), std::move(present.text));
    request.overrides.insert(request.overrides.begin(), present.overrides.begin(), present.overrides.end());
  };
  return result;
}

void print_dry_run(const Arguments& arguments, Disclosure disclosure) {
  Session session(session_options(arguments));
  ManagedFiles project(session, file_options(arguments));
  SourceReading reading(session);
  const files::Settle settle = [&](auto evaluate) { return reading.resolver().settle(evaluate); };
  const files::Listing listing = project.list(settle, [](const Diagnostic& warning) { report(warning); });
  for (const files::File& file : files::files_of(files::render_files(project.project(), listing.files, settle))) {
    const std::string path = file.placement.path.starts_with(ct_config::kNoDestination) ? "" : file.placement.path;
    if (!file.content.is_text()) {
      print(Stream::kOut,
            fmt::format("> {}\n(not shown: it holds what Vault issues, and -dry issues nothing)\n", path));
    } else if (path.empty() || read_file_if_present(path) != file.content.as_text()) {
      print(Stream::kOut, fmt::format("> {}\n{}", path, disclosed(file.content, disclosure).as_text()));
    }
  }
}

int run_once(const Arguments& arguments, const Conversion& conversion) {
  if (std::ranges::any_of(conversion.files, [](const auto& file) { return !file.destination.empty(); })) {
    Session session(session_options(arguments));
    apply_files(arguments, session);
    // The program's own run does not know which credentials the files took.
    for (const std::string_view used : session.services().used_credentials()) {
      const std::string name(used);
      const auto passes = [&](const std::string& glob) { return glob_matches(glob, name); };
      if (std::ranges::none_of(arguments.values("pass-env"), passes)) ::unsetenv(name.c_str());
    }
  }
  return conversion.has_program ? run_program(arguments) : 0;
}

int status_of(const watch::WatchEnd& end, Tool tool) {
  if (end.cause == watch::EndCause::kStopSignal)
    return tool == Tool::kVaultAgent || end.signal == SIGTERM ? 0 : kStoppedStatus;
  const bool has_failed = end.cause == watch::EndCause::kFailure || end.cause == watch::EndCause::kLease;
  return has_failed && tool != Tool::kVaultAgent ? kRunStatus : end.status;
}

int run_converted(const Arguments& arguments, const Arguments& inlays, const Conversion& conversion, Tool tool) {
  ct_config::check_templates(conversion.files);
  if (arguments.is_set("parse-only")) return 0;
  if (arguments.is_set("dry")) {
    print_dry_run(inlays, disclosure_of(arguments));
    return 0;
  }
  if (conversion.once) return run_once(inlays, conversion);
  return status_of(watch_to_end(inlays, watch::PublicFiles::kStopTheStart), tool);
}

template <Tool kTool>
int stand_in(const Arguments& arguments) {
  if (arguments.is_set("version")) return print_version(Arguments({}, {}));
  int failure_status = kConfigurationStatus;
  try {
    const ct_config::ToolRun run = tool_run(kTool, arguments);
    const Conversion conversion = checked_conversion(run);
    for (const Diagnostic& warning : conversion.warnings) report(warning);
    const Arguments inlays = inlays_arguments(arguments, run, conversion);
    // What inlay refuses in the converted settings is a mistake in the configuration too.
    config::Configuration::load(config_request(inlays), project::all_functions());
    failure_status = kRunStatus;
    return run_converted(arguments, inlays, conversion, kTool);
  } catch (const Error& error) {
    report(error);
    return kTool == Tool::kVaultAgent ? 1 : failure_status;
  }
}

constexpr Flag kConvertFlags[] = {
    {"from", "consul-template|envconsul|vault-agent", "The tool whose configuration it is"},
};

int convert(const Arguments& arguments) {
  constexpr std::array kTools = {Tool::kConsulTemplate, Tool::kEnvconsul, Tool::kVaultAgent};
  const auto* const tool = std::ranges::find(kTools, arguments.value("from").value_or(""), ct_config::name_of);
  if (tool == kTools.end()) {
    throw Error({.summary = "-from must name the tool whose configuration this is",
                 .hint = "give -from consul-template, -from envconsul or -from vault-agent"});
  }
  const Conversion conversion = ct_config::convert({.tool = *tool, .paths = arguments.operands(), .is_to_run = false});
  for (const Diagnostic& warning : conversion.warnings) report(warning);
  print(Stream::kOut, conversion.text);
  return 0;
}

}  // namespace

std::vector<Command> stand_in_commands() {
  return {{.name = "consul-template",
           .summary = "Run consul-template's configuration and flags",
           .description = R"(
Takes consul-template's flags, variables, signals and configuration files, and keeps its templates
rendered. A link to inlay named consul-template runs this command. A missing value is an error, no
secret is printed, and a new file that holds one gets mode 0600 unless perms says otherwise.)",
           .example = R"(
inlay consul-template -config /etc/consul-template.d
inlay consul-template -once -template 'app.conf.ctmpl:app.conf:systemctl reload app')",
           .flags = flag_groups<Tool::kConsulTemplate>(kTemplateFlags),
           .run = stand_in<Tool::kConsulTemplate>,
           .error_status = kFlagStatus},
          {.name = "envconsul",
           .operands = Operands{.usage = "[PROGRAM [ARGUMENT...]]", .most = Operands::kMany, .end_the_flags = true},
           .summary = "Run envconsul's configuration and flags",
           .description = R"(
Takes envconsul's flags, variables, signals and configuration files, runs a program with Consul's keys
and Vault's secrets as its variables, and restarts it when they change. A link to inlay named
envconsul runs this command. Secrets in the program's output are hidden.)",
           .example = R"(
inlay envconsul -upcase -sanitize -prefix app/config -secret secret/data/app ./server)",
           .flags = flag_groups<Tool::kEnvconsul>(kEnvconsulFlags),
           .run = stand_in<Tool::kEnvconsul>,
           .error_status = kFlagStatus},
          {.name = "vault-agent",
           .summary = "Run Vault Agent's configuration and flags",
           .description = R"(
Takes the flags, variables and configuration files of 'vault agent'. It logs in, writes the token to
file sinks, keeps templates rendered, and runs a program with env_template. It serves no cache and no
listener.)",
           .example = R"(
inlay vault-agent -config /etc/vault.d/agent.hcl)",
           .flags = flag_groups<Tool::kVaultAgent>(kAgentFlags),
           .run = stand_in<Tool::kVaultAgent>}};
}

std::vector<Command> convert_commands() {
  return {{.name = "config convert",
           .operands = {"PATH...", 1, Operands::kMany},
           .summary = "Print the inlay.hcl that equals another tool's configuration",
           .description = R"(
Merges the files and folders as the tool of -from does, and prints the inlay.hcl that its stand-in would run.
Tokens and passwords are left out, each with a comment. Nothing is contacted.)",
           .example = R"(
inlay config convert -from consul-template /etc/consul-template.d > inlay.hcl)",
           .flags = {{"Flags", kConvertFlags}},
           .run = convert}};
}

}  // namespace inlay::cli
