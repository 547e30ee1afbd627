#pragma once
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "functions/function.h"
#include "resolve/resolver.h"

namespace inlay::config {
class Configuration;
class Setting;
}  // namespace inlay::config
namespace inlay::secrets {
class Keyring;
}
namespace inlay::sources {
class Services;
struct SettingsLookup;
}  // namespace inlay::sources

namespace inlay::cli {

/// `own`, then the flags that a Session reads.
std::vector<FlagGroup> with_session_flags(std::vector<FlagGroup> own);

/// Every function: Nomad's, and those that read a source.
functions::Library all_functions();

/// What every command that evaluates needs, wired from its flags, the environment and the configuration.
class Session {
 public:
  /// What becomes of a file's calls to sources. One that is only listed runs nothing, so it needs no permission.
  enum class Calls { kMade, kOnlyListed };

  /// Whether a file that was found in the working directory, and not named, may start programs.
  enum class FoundFiles { kRunPrograms, kNeedPermission };

  explicit Session(const Arguments& arguments, Calls calls = Calls::kMade);
  Session(const Arguments& arguments, FoundFiles found_files);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// For jobs and templates: `command` refuses unless it is allowed.
  const functions::Library& functions() const;
  /// For the configuration's own expressions.
  const functions::Library& trusted_functions() const;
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
  /// Whether found files need permission to start programs, and lack it.
  bool refuses_found_programs() const;
  /// The name of the configuration file if `setting` comes from it and may therefore start no program. Else empty.
  std::string untrusted_file(const config::Setting& setting) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace inlay::cli
