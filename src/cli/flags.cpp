#include "cli/flags.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "cli/prompt.h"
#include "cli/terminal.h"
#include "files/state.h"

namespace inlay::cli {
namespace {

constexpr Flag kKeyFlags[] = {
    {"vault-password-file", "FILE", "An ansible-vault password, or a program that prints it; repeatable",
     "vault-pass-file"},
    {"vault-id", "ID@SOURCE", "A password with its vault id; SOURCE is a file, a program or 'prompt'; repeatable"},
    {"ask-vault-pass", "", "Asks for an ansible-vault password", "ask-vault-password"},
    {"identity", "FILE", "An age identity file or an SSH private key; repeatable"},
    {"passphrase-file", "FILE", "The passphrase of age or OpenPGP data, or of an OpenPGP key"},
    {"gpg-homedir", "DIR", "The home folder of gpg, in place of GNUPGHOME"},
};

constexpr Flag kVariableFlags[] = {
    {"var", "NAME=VALUE", "Sets a variable; repeatable"},
    {"var-file", "FILE", "Sets variables from an HCL or JSON file; repeatable"},
};

hcl::VariableInputs::Assignment assignment(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw Error({.summary = "a -var flag has no = in it", .hint = "write it like -var image=nginx:1.27"});
  }
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

SourcePtr read_once(const std::string& path) {
  static std::map<std::string, SourcePtr> files;
  SourcePtr& file = files[path];
  if (!file) file = read_source(path);
  return file;
}

constexpr Flag kConfigFlags[] = {
    {"config", "PATH",
     "A configuration file or folder; repeatable, the later wins (default: INLAY_CONFIG, ./inlay.hcl)"},
    {"set", "KEY=VALUE", "Sets one key of the configuration, over every file; repeatable"},
    {"allow-command", "",
     "Lets a job or a template call command(); under 'secret' and 'doctor', also lets ./inlay.hcl run programs"},
};

constexpr Flag kNomadFlags[] = {
    {"address", "URL", "The Nomad server (default: NOMAD_ADDR)"},
    {"region", "NAME", "The region (default: NOMAD_REGION)"},
    {"namespace", "NAME", "The namespace (default: NOMAD_NAMESPACE)"},
    {"token", "TOKEN", "The ACL token. Prefer NOMAD_TOKEN: other users can see arguments"},
    {"ca-cert", "FILE", "The CA certificate that signed the server's"},
    {"ca-path", "DIR", "A folder of CA certificates"},
    {"client-cert", "FILE", "A client certificate for mutual TLS"},
    {"client-key", "FILE", "The private key of that certificate"},
    {"tls-server-name", "NAME", "The name to expect in the server's certificate"},
    {"tls-skip-verify", "", "Does not check the server's certificate"},
};

struct FlagBinding {
  std::string_view flag;
  std::string_view key;
};

constexpr FlagBinding kBindings[] = {
    {"allow-command", "allow_command"},
    {"allow-env", "allow_env"},
    {"address", "nomad.address"},
    {"region", "nomad.region"},
    {"namespace", "nomad.namespace"},
    {"token", "nomad.token"},
    {"ca-cert", "nomad.ca_file"},
    {"ca-path", "nomad.ca_path"},
    {"client-cert", "nomad.cert_file"},
    {"client-key", "nomad.key_file"},
    {"tls-server-name", "nomad.tls_server_name"},
    {"tls-skip-verify", "nomad.tls_skip_verify"},
    {"gather", "watch.gather"},
    {"poll", "watch.poll"},
    {"splay", "exec.splay"},
    {"listen", "watch.listen"},
    {"log-format", "watch.log_format"},
    {"leases-on-exit", "watch.leases_on_exit"},
};

/// These flags give the same as a key, but are no layer of the configuration: the command reads both.
constexpr FlagBinding kCounterparts[] = {
    {"role", "data.*.role"},
    {"inventory", "data.*.inventory"},
    {"playbook-dir", "data.*.playbook_dir"},
    {"facts", "data.*.facts"},
    {"file-roots", "data.*.file_roots"},
    {"pillar", "data.*.pillar"},
    {"grains", "data.*.grains"},
    {"data", "data.*.paths"},
    {"recipient", "host.*.recipient"},
    {"export", "exec.env"},
    {"export-file", "exec.files"},
    {"env-from", "exec.env_from"},
    {"pass-key", "exec.pass_keys"},
    {"pass-env", "exec.pass_env"},
    {"mask", "exec.mask"},
    {"on-change", "exec.on_change"},
    {"on-expiry", "exec.on_expiry"},
    {"reload-signal", "exec.reload_signal"},
    {"stop-signal", "exec.stop_signal"},
    {"stop-timeout", "exec.stop_timeout"},
    {"namespace", "jobs.*.namespace"},
    {"region", "jobs.*.region"},
    {"secrets", "jobs.*.secrets"},
    {"var-file", "jobs.*.var_files"},
    {"var", "jobs.*.vars"},
    {"sensitive-var", "jobs.*.sensitive_vars"},
    {"allow-exposed", "jobs.*.allow_exposed"},
};

layers::FlagValue parse_set(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw Error({.summary = "a -set flag has no = in it", .hint = "write it like -set vault.namespace=ops"});
  }
  return {.key = text.substr(0, equals), .value = text.substr(equals + 1), .flag = "-set"};
}

constexpr Flag kSourceFlags[] = {
    {"mock", "FILE", "Answers every source from this YAML or JSON file, and contacts nothing"},
    {"allow-expiring", "", "Accepts values that will expire with nothing to renew them"},
};

constexpr Flag kDataFlags[] = {
    {"data", "PATH", "A YAML, JSON or dotenv file, a folder of them, or one with group_vars; repeatable"},
    {"role", "DIR",
     "An Ansible role, by its folder or its name: its defaults, its vars, then vars/ENV.yml; repeatable"},
    kInventoryFlag,
    {"playbook-dir", "DIR",
     "The folder of the playbook, with its group_vars, roles and files (default: the working folder)"},
    {"facts", "DIR", "A folder of Ansible's fact cache"},
    {"file-roots", "DIR", "A folder that Salt's imports and salt:// start from; repeatable"},
    {"pillar", "[ENV=]DIR", "A Salt pillar with a top.sls, a file_tree, or one file; repeatable"},
    {"pillar-pipe", "STAGES", "The pipe of pillar files with no #! line (default: 'jinja | yaml')"},
    {"grains", "FILE", "Salt's grains, as YAML or JSON; repeatable"},
    {"host", "NAME", "The host whose data to use"},
    {"group", "NAME", "A group that the host is in; repeatable"},
    {"env", "NAME", "The environment whose data to use"},
};

constexpr Flag kPipeFlags[] = {
    {"pipe", "STAGES", "The stages, such as 'gpg | jinja' (default: the file's #! line, or else its endings)"},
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
  for (const SourcePtr& file : inputs.files) text += file->bytes() + '\0';
  return text;
}

}  // namespace

FlagGroup key_flags() { return {"Keys", kKeyFlags}; }

secrets::KeySettings key_settings(const Arguments& arguments) {
  secrets::KeySettings settings{.identity_files = arguments.values("identity"),
                                .passphrase_file = arguments.value("passphrase-file").value_or(""),
                                .gpg_homedir = arguments.value("gpg-homedir").value_or(""),
                                .ask = [](const std::string& question) { return prompt(question); },
                                .interactive = is_terminal(Stream::kErr)};
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "vault-password-file") settings.vault_passwords.push_back({.source = value});
    if (flag == "vault-id") settings.vault_passwords.push_back(secrets::PasswordSource::parse(value));
  }
  if (arguments.is_set("ask-vault-pass")) settings.vault_passwords.push_back({.source = "prompt"});
  return settings;
}

FlagGroup variable_flags() { return {"Variables", kVariableFlags}; }

hcl::VariableInputs variable_inputs(const Arguments& arguments, hcl::VariableInputs::Undeclared undeclared) {
  constexpr std::string_view kPrefix = "NOMAD_VAR_";
  hcl::VariableInputs inputs{.undeclared = undeclared, .sensitive = arguments.values("sensitive-var")};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(kPrefix)) inputs.environment.push_back(assignment(text.substr(kPrefix.size())));
  }
  for (const std::string& path : arguments.values("var-file")) inputs.files.push_back(read_once(path));
  for (const std::string& text : arguments.values("var")) inputs.flags.push_back(assignment(text));
  return inputs;
}

FlagGroup config_flags() { return {"Configuration", kConfigFlags}; }

FlagGroup nomad_flags() { return {"Nomad", kNomadFlags}; }

std::string flag_for_key(std::string_view key) {
  for (const auto table : {std::span<const FlagBinding>(kBindings), std::span<const FlagBinding>(kCounterparts)}) {
    const auto binding = std::ranges::find(table, key, &FlagBinding::key);
    if (binding != table.end()) return fmt::format("-{}", binding->flag);
  }
  return "";
}

layers::Request config_request(const Arguments& arguments) {
  layers::Request request = {.paths = arguments.values("config")};
  if (const auto path = environment("INLAY_CONFIG"); path && request.paths.empty()) request.paths = {*path};
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "set") request.overrides.push_back(parse_set(value));
    const auto* const binding = std::ranges::find(kBindings, flag, &FlagBinding::flag);
    if (binding == std::end(kBindings)) continue;
    request.overrides.push_back({.key = std::string(binding->key), .value = value, .flag = fmt::format("-{}", flag)});
  }
  request.fill_variables = [&arguments](hcl::VariableInputs& inputs) {
    inputs = variable_inputs(arguments, inputs.undeclared);
  };
  if (arguments.configure) arguments.configure(request);
  return request;
}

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
    if (flag == "inventory") layers.push_back({data::Layer::Kind::kInventory, value});
    if (flag == "playbook-dir") layers.push_back({data::Layer::Kind::kPlaybook, value});
    if (flag == "facts") layers.push_back({data::Layer::Kind::kFacts, value});
    if (flag == "file-roots") layers.push_back({data::Layer::Kind::kFileRoots, value});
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

Disclosure disclosure_of(const Arguments& arguments) {
  return arguments.is_set("reveal") ? Disclosure::kReveal : Disclosure::kHide;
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
