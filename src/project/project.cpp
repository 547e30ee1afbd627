#include "project/project.h"

#include <algorithm>
#include <iterator>

#include "base/file.h"
#include "config/reader.h"
#include "ct_config/ct_config.h"
#include "hcl/functions/functions.h"
#include "layers/layers.h"
#include "secrets/keys/keys.h"
#include "secrets/secrets.h"
#include "sources/sources.h"

namespace inlay::project {
namespace {

call::Library library(sources::Caller caller) {
  std::vector<call::Group> groups = hcl::functions::standard_functions();
  groups.push_back(ct_config::envconsul_functions());
  std::ranges::copy(sources::function_groups(caller), std::back_inserter(groups));
  return call::Library(std::move(groups));
}

}  // namespace

call::Library all_functions() { return library(sources::Caller::kConfiguration); }

Session::Session(SessionOptions options)
    : options_(std::move(options)),
      configuration_(config::Configuration::load(options_.configuration, trusted_)),
      services_({.blocks = [this](const auto& service) { return cluster_blocks(configuration_, service, sources_); },
                 .keys = [this]() -> secrets::Keyring& { return keyring(); },
                 .refuses_programs = refuses_found_programs() && configuration_.layers().was_found}),
      functions_(
          library(mocked() || options_.calls == SessionOptions::Calls::kOnlyListed || configuration_.allows_command()
                      ? sources::Caller::kTrustedFile
                      : sources::Caller::kFile)) {
  const auto list_setting = [this](std::string_view service, const std::string& cluster, std::string_view key) {
    const config::MergedBlock root = configuration_.root();
    const std::optional<config::MergedBlock> block = service.empty() ? root : root.block(service, cluster);
    return block ? block->texts(key) : std::vector<std::string>();
  };
  trusted_.set_list_settings(list_setting);
  functions_.set_list_settings(list_setting);
  services_.add_sources(sources_);
  if (mocked()) sources_.replace_all(sources::mock_source(read_source(*options_.mock)));
}

bool Session::refuses_found_programs() const {
  if (options_.found_files != SessionOptions::FoundFiles::kNeedPermission) return false;
  // Only a flag counts here, since a file cannot give itself the permission.
  return !configuration_.allows_command() || configuration_.root().setting("allow_command")->where();
}

void Session::warn(Diagnostic warning) const {
  warning.severity = Severity::kWarning;
  options_.warn(warning);
}

std::string Session::untrusted_file(const config::Setting& setting) const {
  const bool is_untrusted = services_.inputs().refuses_programs && setting.where();
  return is_untrusted ? setting.where().file->name() : "";
}

secrets::Keyring& Session::keyring() {
  if (!keyring_) keyring_ = secrets::make_keyring(with_configured_keys(options_.keys()));
  return *keyring_;
}

void Session::forget_keys() {
  if (keyring_) keyring_ = secrets::make_keyring(with_configured_keys(options_.keys()));
}

}  // namespace inlay::project
