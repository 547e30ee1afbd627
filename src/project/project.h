#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "call/call.h"
#include "config/config.h"
#include "resolve/resolver.h"
#include "secrets/keys/keys.h"

namespace inlay::sources {
class Services;
struct SettingsLookup;
}  // namespace inlay::sources

/// Loads a project and wires its sources, keys and data, for the commands to work on. A `Session` comes first. The
/// other headers build on it: a run that reads the sources, and the templates, files, bundles, environment or job to
/// evaluate.
namespace inlay::project {

/// Every function: Nomad's, and those that read a source.
call::Library all_functions();

struct SessionOptions {
  /// What becomes of a file's calls to sources. One that is only listed runs nothing, so it needs no permission.
  enum class Calls { kMade, kOnlyListed };
  /// Whether a file that was found in the working directory, and not named, may start programs.
  enum class FoundFiles { kRunPrograms, kNeedPermission };

  layers::Request configuration;
  /// Those that the command line names. The configuration adds its own.
  std::function<secrets::KeySettings()> keys;
  /// The file that answers in place of the sources.
  std::optional<std::string> mock;
  bool allows_expiring = false;
  Calls calls = Calls::kMade;
  FoundFiles found_files = FoundFiles::kRunPrograms;
  std::function<void(const Diagnostic&)> warn;
};

/// What every command that evaluates needs, wired from the environment and the configuration.
class Session {
 public:
  explicit Session(SessionOptions options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// For jobs and templates: `command` refuses unless it is allowed.
  const call::Library& functions() const;
  /// For the configuration's own expressions.
  const call::Library& trusted_functions() const;
  const config::Configuration& configuration() const;
  resolve::Sources& sources();
  sources::Services& services();
  /// As configured, whatever has been done to those of `services` since.
  sources::SettingsLookup service_settings();
  secrets::Keyring& keyring();
  /// Wipes the keys that were loaded. A later use would load them again.
  void forget_keys();
  /// Whether `-mock` answers in place of the sources.
  bool mocked() const;
  bool allows_expiring() const;
  void warn(Diagnostic warning) const;
  /// Whether found files need permission to start programs, and lack it.
  bool refuses_found_programs() const;
  /// The name of the configuration file if `setting` comes from it and may therefore start no program. Else empty.
  std::string untrusted_file(const config::Setting& setting) const;

 private:
  struct Parts;

  /// Adds what the `key` blocks name, and the way to Vault's transit engine. It reads no key.
  secrets::KeySettings with_configured_keys(secrets::KeySettings settings);

  std::unique_ptr<Parts> parts_;
};

}  // namespace inlay::project
