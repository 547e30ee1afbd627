#include "cli/config_flags.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "cli/variable_flags.h"

namespace inlay::cli {
namespace {

constexpr Flag kConfigFlags[] = {
    {"config", "PATH",
     "A configuration file or folder; repeatable, the later wins (default: INLAY_CONFIG, ./inlay.hcl)"},
    {"set", "KEY=VALUE", "Sets one key of the configuration, over every file; repeatable"},
    {"allow-command", "",
     "Lets a job or template call command(), and a found inlay.hcl run programs under secret and doctor"},
};

constexpr Flag kNomadFlags[] = {
    {"address", "URL", "The Nomad server (default: NOMAD_ADDR)"},
    {"region", "NAME", "The region (default: NOMAD_REGION)"},
    {"namespace", "NAME", "The namespace (default: NOMAD_NAMESPACE)"},
    {"token", "TOKEN", "The ACL token. Prefer NOMAD_TOKEN: other users can see arguments"},
    {"ca-cert", "FILE", "The CA certificate that signed the server's"},
    {"ca-path", "DIR", "A folder of CA certificates"},
    {"client-cert", "FILE", "A client certificate for mutual TLS"},
    {"client-key", "FILE", "Its private key"},
    {"tls-server-name", "NAME", "The name to expect in the server's certificate"},
    {"tls-skip-verify", "", "Does not check the server's certificate"},
};

struct Binding {
  std::string_view flag;
  std::string_view key;
};

constexpr Binding kBindings[] = {
    {"allow-command", "allow_command"},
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
    {"listen", "watch.listen"},
    {"log-format", "watch.log_format"},
    {"leases-on-exit", "watch.leases_on_exit"},
};

layers::Override parse_set(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw Error({.summary = "a -set flag has no = in it", .hint = "write it like -set vault.namespace=ops"});
  }
  return {.key = text.substr(0, equals), .value = text.substr(equals + 1), .flag = "-set"};
}

}  // namespace

FlagGroup config_flags() { return {"Configuration", kConfigFlags}; }

FlagGroup nomad_flags() { return {"Nomad", kNomadFlags}; }

layers::Request config_request(const Arguments& arguments) {
  layers::Request request = {.paths = arguments.values("config")};
  if (const auto path = environment("INLAY_CONFIG"); path && request.paths.empty()) request.paths = {*path};
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "set") request.overrides.push_back(parse_set(value));
    const auto* const binding = std::ranges::find(kBindings, flag, &Binding::flag);
    if (binding == std::end(kBindings)) continue;
    request.overrides.push_back({.key = std::string(binding->key), .value = value, .flag = fmt::format("-{}", flag)});
  }
  request.fill_variables = [&arguments](hcl::VariableInputs& inputs) {
    inputs = variable_inputs(arguments, inputs.undeclared);
  };
  return request;
}

}  // namespace inlay::cli
