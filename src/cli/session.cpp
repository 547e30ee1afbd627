#include "cli/session.h"

#include "base/file.h"
#include "base/found_program.h"
#include "cli/config_flags.h"
#include "cli/key_flags.h"
#include "config/layers.h"
#include "config/services.h"
#include "secrets/keyring.h"
#include "sources/decrypt.h"
#include "sources/mock.h"
#include "sources/services.h"
#include "sources/table.h"

namespace inlay::cli {
namespace {

constexpr Flag kSourceFlags[] = {
    {"mock", "FILE", "Answers every source from this YAML or JSON file, and contacts nothing"},
    {"allow-expiring", "", "Accepts values that will expire with nothing to renew them"},
};

functions::Library library(sources::Commands commands) {
  std::vector<functions::Group> groups = functions::standard_functions();
  groups.push_back(sources::source_functions(commands));
  groups.push_back(sources::decrypt_functions());
  return functions::Library(std::move(groups));
}

/// A file cannot give itself the permission.
bool flags_allow_command(const config::Configuration& configuration) {
  return configuration.allows_command() && !configuration.root().setting("allow_command")->where();
}

}  // namespace

std::vector<FlagGroup> with_session_flags(std::vector<FlagGroup> own) {
  own.push_back({"Sources", kSourceFlags});
  own.push_back(key_flags());
  own.push_back(config_flags());
  return own;
}

functions::Library all_functions() { return library(sources::Commands::kAllowed); }

struct Session::Parts {
  Parts(Arguments given, Calls calls)
      : arguments(std::move(given)),
        mock(arguments.value("mock")),
        configuration(load_configuration(arguments, trusted)),
        services(config::service_settings(configuration, sources)),
        functions(mock || calls == Calls::kOnlyListed || configuration.allows_command()
                      ? trusted
                      : library(sources::Commands::kRefused)) {
    const auto secret_keys = [this](const std::string& cluster) {
      return config::secret_consul_keys(configuration, cluster);
    };
    trusted.declare_secret_keys(secret_keys);
    functions.declare_secret_keys(secret_keys);
  }

  Arguments arguments;
  std::optional<std::string> mock;
  functions::Library trusted = all_functions();
  config::Configuration configuration;
  resolve::Sources sources;
  sources::Services services;
  functions::Library functions;
  std::optional<secrets::Keyring> keyring;
  bool refuses_found_programs = false;
};

Session::Session(const Arguments& arguments, Calls calls) : parts_(std::make_unique<Parts>(arguments, calls)) {
  sources::add_sources(parts_->sources, parts_->services);
  sources::add_decrypt_sources(parts_->sources, [this]() -> secrets::Keyring& { return keyring(); });
  if (parts_->mock) parts_->sources.replace_all(sources::mock_source(read_source(*parts_->mock)));
}

Session::Session(const Arguments& arguments, FoundFiles found_files) : Session(arguments) {
  parts_->refuses_found_programs = found_files == FoundFiles::kNeedPermission && !flags_allow_command(configuration());
  if (!refuses_found_programs() || !configuration().layers().was_found) return;
  sources().add("command", [](const std::string& /*cluster*/) -> std::shared_ptr<resolve::Source> {
    refuse_found_program("inlay.hcl", "a command()");
  });
  services().settings() = service_settings();
}

Session::~Session() = default;

const functions::Library& Session::functions() const { return parts_->functions; }
const functions::Library& Session::trusted_functions() const { return parts_->trusted; }
const config::Configuration& Session::configuration() const { return parts_->configuration; }
resolve::Sources& Session::sources() { return parts_->sources; }
sources::Services& Session::services() { return parts_->services; }
bool Session::mocked() const { return parts_->mock.has_value(); }
bool Session::allows_expiring() const { return parts_->arguments.is_set("allow-expiring"); }
bool Session::refuses_found_programs() const { return parts_->refuses_found_programs; }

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
  if (!parts_->keyring) parts_->keyring.emplace(key_settings(parts_->arguments, *this));
  return *parts_->keyring;
}

void Session::forget_keys() {
  // In the same place, since sources refer to it.
  if (parts_->keyring) parts_->keyring.emplace(key_settings(parts_->arguments, *this));
}

}  // namespace inlay::cli
