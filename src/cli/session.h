#pragma once
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "functions/function.h"
#include "resolve/resolver.h"

namespace inlay::sources {
class Services;
}

namespace inlay::cli {

/// `own`, then the flags that a Session reads.
std::vector<FlagGroup> with_session_flags(std::vector<FlagGroup> own);

/// Every function: Nomad's, and those that read a source.
functions::Library all_functions();

/// What every command that evaluates needs, wired from its flags, the environment and the configuration.
class Session {
 public:
  explicit Session(const Arguments& arguments);
  ~Session();

  const functions::Library& functions() const;
  resolve::Sources& sources();
  sources::Services& services();
  /// Whether `-mock` answers in place of the sources.
  bool mocked() const;
  bool allows_expiring() const;

  /// Lays a command's own flag over the Nomad settings, before their first use. `key` is as in `sources/settings.h`.
  void set_nomad(std::string key, std::string text);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace inlay::cli
