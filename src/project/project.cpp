#include "project/project.h"

#include "base/file.h"
#include "base/found_program.h"
#include "config/services.h"
#include "hcl/functions/functions.h"
#include "layers/layers.h"
#include "secrets/keys/keys.h"
#include "secrets/secrets.h"
#include "sources/decrypt.h"
#include "sources/mock.h"
#include "sources/services.h"
#include "sources/table.h"

namespace inlay::project {
namespace {

call::Library library(sources::Commands commands) {
  std::vector<call::Group> groups = hcl::functions::standard_functions();
  groups.push_back(sources::source_functions(commands));
  groups.push_back(sources::decrypt_functions());
  return call::Library(std::move(groups));
}

/// A file cannot give itself the permission.
bool flags_allow_command(const config::Configuration& configuration) {
  return configuration.allows_command() && !configuration.root().setting("allow_command")->where();
}

}  // namespace

call::Library all_functions() { return library(sources::Commands::kAllowed); }

struct Session::Parts {
  explicit Parts(SessionOptions given)
      : options(std::move(given)),
        configuration(config::Configuration::load(options.configuration, trusted)),
        services(config::service_settings(configuration, sources)),
        functions(options.mock || options.calls == SessionOptions::Calls::kOnlyListed || configuration.allows_command()
                      ? trusted
                      : library(sources::Commands::kRefused)) {
    const auto secret_keys = [this](const std::string& cluster) {
      return config::secret_consul_keys(configuration, cluster);
    };
    trusted.declare_secret_keys(secret_keys);
    functions.declare_secret_keys(secret_keys);
  }

  SessionOptions options;
  call::Library trusted = all_functions();
  config::Configuration configuration;
  resolve::Sources sources;
  sources::Services services;
  call::Library functions;
  std::unique_ptr<secrets::Keyring> keyring;
  bool refuses_found_programs = false;
};

Session::Session(SessionOptions options) : parts_(std::make_unique<Parts>(std::move(options))) {
  sources::add_sources(parts_->sources, parts_->services);
  sources::add_decrypt_sources(parts_->sources, [this]() -> secrets::Keyring& { return keyring(); });
  if (mocked()) parts_->sources.replace_all(sources::mock_source(read_source(*parts_->options.mock)));

  parts_->refuses_found_programs = parts_->options.found_files == SessionOptions::FoundFiles::kNeedPermission &&
                                   !flags_allow_command(configuration());
  if (!refuses_found_programs() || !configuration().layers().was_found) return;
  sources().add("command", [](const std::string& /*cluster*/) -> std::shared_ptr<resolve::Source> {
    refuse_found_program("inlay.hcl", "a command()");
  });
  services().settings() = service_settings();
}

Session::~Session() = default;

const call::Library& Session::functions() const { return parts_->functions; }
const call::Library& Session::trusted_functions() const { return parts_->trusted; }
const config::Configuration& Session::configuration() const { return parts_->configuration; }
resolve::Sources& Session::sources() { return parts_->sources; }
sources::Services& Session::services() { return parts_->services; }
bool Session::mocked() const { return parts_->options.mock.has_value(); }
bool Session::allows_expiring() const { return parts_->options.allows_expiring; }
bool Session::refuses_found_programs() const { return parts_->refuses_found_programs; }

void Session::warn(Diagnostic warning) const {
  warning.severity = Severity::kWarning;
  parts_->options.warn(warning);
}

std::string Session::untrusted_file(const config::Setting& setting) const {
  const bool is_untrusted = refuses_found_programs() && configuration().layers().was_found && setting.where();
  return is_untrusted ? setting.where().file->name() : "";
}

sources::SettingsLookup Session::service_settings() {
  sources::SettingsLookup lookup = config::service_settings(configuration(), sources());
  lookup.kubernetes = [this, configured = lookup.kubernetes](const std::string& cluster) {
    sources::KubernetesSettings settings = configured(cluster);
    const auto kubeconfig = configuration().root().block("kubernetes", cluster)->setting("kubeconfig");
    if (kubeconfig) settings.untrusted_file = untrusted_file(*kubeconfig);
    return settings;
  };
  return lookup;
}

secrets::Keyring& Session::keyring() {
  if (!parts_->keyring) parts_->keyring = secrets::make_keyring(with_configured_keys(parts_->options.keys()));
  return *parts_->keyring;
}

void Session::forget_keys() {
  // In the same place, since sources refer to it.
  if (parts_->keyring) parts_->keyring = secrets::make_keyring(with_configured_keys(parts_->options.keys()));
}

}  // namespace inlay::project
