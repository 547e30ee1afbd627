#include "cli/file_project.h"

#include <algorithm>

#include "base/folders.h"
#include "base/strings.h"
#include "cli/config_flags.h"
#include "cli/variable_flags.h"
#include "config/files.h"
#include "config/layers.h"
#include "files/state.h"

namespace inlay::cli {
namespace {

std::string template_flags(const Arguments& arguments) {
  std::string text;
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "var" || flag == "set" || flag == "group" || flag == "env")
      text += fmt::format("{}={}{}", flag, value, '\0');
  }
  const hcl::VariableInputs inputs = variable_inputs(arguments, hcl::VariableInputs::Undeclared::kAccept);
  for (const SourcePtr& file : inputs.files) text += file->text() + '\0';
  return text;
}

/// Its name without the domain, if only that has a `host` block.
data::Host this_machine(const Templating& templating) {
  const std::string name = machine_name();
  const std::string short_name = name.substr(0, name.find('.'));
  const auto has_block = [&](const std::string& host) {
    return std::ranges::find(templating.hosts(), host, &data::Host::name) != templating.hosts().end();
  };
  return templating.host(!has_block(name) && has_block(short_name) ? short_name : name);
}

}  // namespace

std::vector<FlagGroup> with_project_flags(std::vector<FlagGroup> own) {
  own.push_back(data_flags());
  own.push_back(variable_flags());
  return with_session_flags(std::move(own));
}

FileProject::FileProject(const Arguments& arguments, Session& session)
    : arguments_(arguments),
      templating_(arguments, session),
      project_{.configuration = session.configuration(),
               .functions = session.trusted_functions(),
               .workbench = templating_.workbench(),
               .variables = [this](const data::Host& host,
                                   Reader& reader) { return templating_.load(host, reader).variables; },
               .flags = template_flags(arguments)} {
  if (session.configuration().layers().files.empty()) {
    throw Error({.summary = "there is no configuration",
                 .hint = "write file blocks into ./inlay.hcl, or name another file with -config PATH"});
  }
  const std::optional<std::string> env = arguments.value("env");
  if (env && files::names_env(session.configuration(), *env)) templating_.accept_env();
}

files::Listing FileProject::list(const files::Settle& settle, FunctionRef<void(const Diagnostic&)> warn) {
  const bool is_named = arguments_.value("host").has_value();
  const data::Host host = is_named ? templating_.chosen_host() : this_machine(templating_);
  const auto relative_paths =
      arguments_.value("root") ? files::RelativePaths::kFromRoot : files::RelativePaths::kFromConfiguration;
  files::Listing listing = std::move(files::list_files(project_, {&host, 1}, relative_paths, settle).front());
  if (listing.files.empty() && listing.skipped > 0) {
    warn({.summary = "no file block is for this host",
          .detail = fmt::format("the host is {}{}", host.name, is_named ? "" : ", this machine's name"),
          .hint = "choose with -host, -group and -env",
          .severity = Severity::kWarning});
  }
  return listing;
}

std::string FileProject::state_folder() const {
  if (std::optional<std::string> given = arguments_.value("state")) return *std::move(given);
  std::string identity = absolute_path(arguments_.value("root").value_or("/"));
  std::vector<std::string> paths = config_request(arguments_).paths;
  if (paths.empty()) paths.emplace_back("inlay.hcl");
  for (const std::string& path : paths) identity += '\0' + absolute_path(path);
  return files::default_state_folder(identity);
}

}  // namespace inlay::cli
