#include "cli/project_flags.h"

#include <array>

#include "base/folders.h"
#include "base/suggest.h"
#include "cli/config_flags.h"
#include "cli/key_flags.h"
#include "cli/terminal.h"
#include "cli/variable_flags.h"
#include "files/state.h"

namespace inlay::cli {
namespace {

constexpr Flag kSourceFlags[] = {
    {"mock", "FILE", "Answers every source from this YAML or JSON file, and contacts nothing"},
    {"allow-expiring", "", "Accepts values that will expire with nothing to renew them"},
};

constexpr Flag kDataFlags[] = {
    {"data", "PATH", "A YAML, JSON or dotenv file, a folder of them, or one with group_vars; repeatable"},
    {"role", "DIR", "An Ansible role: its defaults, its vars, then vars/ENV.yml; repeatable"},
    {"pillar", "[ENV=]DIR", "A Salt pillar with a top.sls, or a file_tree; repeatable"},
    {"pillar-pipe", "STAGES", "The pipe of pillar files with no #! line (default: jinja | yaml)"},
    {"grains", "FILE", "Salt's grains, as YAML or JSON; repeatable"},
    {"host", "NAME", "The host whose data to use"},
    {"group", "NAME", "A group that the host is in; repeatable"},
    {"env", "NAME", "The environment whose data to use"},
};

constexpr Flag kPipeFlags[] = {
    {"pipe", "STAGES", "Such as 'gpg | jinja' (default: the file's #! line, or else its endings)"},
};

data::Layer pillar_layer(const std::string& value, const Arguments& arguments) {
  const size_t equals = value.find_first_of("=/");
  const bool is_named = equals != std::string::npos && value[equals] == '=';
  return {.kind = data::Layer::Kind::kPillar,
          .path = is_named ? value.substr(equals + 1) : value,
          .name = is_named ? value.substr(0, equals) : "",
          .pipe = arguments.value("pillar-pipe").value_or("")};
}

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

}  // namespace

std::vector<FlagGroup> with_session_flags(std::vector<FlagGroup> own) {
  own.push_back({"Sources", kSourceFlags});
  own.push_back(key_flags());
  own.push_back(config_flags());
  return own;
}

project::SessionOptions session_options(const Arguments& arguments) {
  return {.configuration = config_request(arguments),
          .keys = [&arguments] { return key_settings(arguments); },
          .mock = arguments.value("mock"),
          .allows_expiring = arguments.is_set("allow-expiring"),
          .warn = [](const Diagnostic& warning) { report(warning); }};
}

project::SessionOptions wary_session_options(const Arguments& arguments) {
  project::SessionOptions options = session_options(arguments);
  options.found_files = project::SessionOptions::FoundFiles::kNeedPermission;
  return options;
}

FlagGroup data_flags() { return {"Data", kDataFlags}; }
FlagGroup pipe_flags() { return {"Pipe", kPipeFlags}; }

project::DataOptions data_options(const Arguments& arguments) {
  std::vector<data::Layer> layers;
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "data") layers.push_back({data::Layer::Kind::kPath, value == "-" ? "/dev/stdin" : value, value});
    if (flag == "role") layers.push_back({data::Layer::Kind::kRole, value});
    if (flag == "grains") layers.push_back({data::Layer::Kind::kGrains, value});
    if (flag == "pillar") layers.push_back(pillar_layer(value, arguments));
  }
  return {.layers = std::move(layers),
          .variables = variable_inputs(arguments, hcl::VariableInputs::Undeclared::kAccept),
          .host = arguments.value("host"),
          .groups = arguments.values("group"),
          .env = arguments.value("env"),
          .pipe = arguments.value("pipe"),
          .writes_a_file = arguments.value("out").value_or("-") != "-"};
}

std::vector<FlagGroup> with_project_flags(std::vector<FlagGroup> own) {
  own.push_back(data_flags());
  own.push_back(variable_flags());
  return with_session_flags(std::move(own));
}

project::FileOptions file_options(const Arguments& arguments) {
  return {data_options(arguments), arguments.value("root"), template_flags(arguments)};
}

std::string state_folder_of(const Arguments& arguments) {
  if (std::optional<std::string> given = arguments.value("state")) return *std::move(given);
  std::string identity = absolute_path(arguments.value("root").value_or("/"));
  std::vector<std::string> paths = config_request(arguments).paths;
  if (paths.empty()) paths.emplace_back("inlay.hcl");
  for (const std::string& path : paths) identity += '\0' + absolute_path(path);
  return files::default_state_folder(identity);
}

std::optional<job::Delivery> delivery_of(const Arguments& arguments) {
  const std::optional<std::string> name = arguments.value("secrets");
  if (!name) return std::nullopt;
  for (const job::Delivery delivery : {job::Delivery::kVariables, job::Delivery::kCluster, job::Delivery::kInline}) {
    if (name == job::name_of(delivery)) return delivery;
  }
  throw Error({.summary = "unknown way to deliver secrets",
               .detail = *name,
               .suggestion = suggest(*name, std::array{"variables", "cluster", "inline"}),
               .hint = "choose variables, cluster or inline"});
}

}  // namespace inlay::cli
