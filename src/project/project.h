#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "call/call.h"
#include "config/config.h"
#include "resolve/resolve.h"
#include "secrets/keys/keys.h"
#include "sources/sources.h"

/// Loads a project and wires its sources, keys and data, for the commands to work on. A `Session` comes first. The
/// other headers build on it: a run that reads the sources, and the templates, files, bundles, environment or job to
/// evaluate.
namespace inlay::project {

/// Gives every function: Nomad's, and those that read a source.
call::Library all_functions();

struct SessionOptions {
  /// What becomes of a file's calls to sources. One that is only listed runs nothing, so it needs no permission.
  enum class Calls { kMade, kOnlyListed };
  /// Whether a file that was found in the working directory, and not named, may start programs.
  enum class FoundFiles { kRunPrograms, kNeedPermission };

  layers::Request configuration;
  /// Gives the keys that the command line names. The configuration adds its own.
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

  /// The functions for jobs and templates, among which `command` refuses unless it is allowed.
  const call::Library& functions() const { return functions_; }
  /// The functions for the configuration's own expressions.
  const call::Library& trusted_functions() const { return trusted_; }
  const config::Configuration& configuration() const { return configuration_; }
  resolve::Sources& sources() { return sources_; }
  sources::Services& services() { return services_; }
  secrets::Keyring& keyring();
  /// Wipes the keys that were loaded. A later use would load them again.
  void forget_keys();
  /// Whether `-mock` answers in place of the sources.
  bool mocked() const { return options_.mock.has_value(); }
  bool allows_expiring() const { return options_.allows_expiring; }
  void warn(Diagnostic warning) const;
  /// Whether found files need permission to start programs, and lack it.
  bool refuses_found_programs() const;
  /// Gives the name of the file that holds `setting` if that file may start no program, or else an empty text.
  std::string untrusted_file(const config::Setting& setting) const;

 private:
  /// Adds what the `key` blocks name, and the way to Vault's transit engine. It reads no key.
  secrets::KeySettings with_configured_keys(secrets::KeySettings settings);

  SessionOptions options_;
  call::Library trusted_ = all_functions();
  config::Configuration configuration_;
  resolve::Sources sources_;
  sources::Services services_;
  call::Library functions_;
  std::unique_ptr<secrets::Keyring> keyring_;
};

}  // namespace inlay::project
