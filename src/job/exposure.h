#pragma once
#include <string>

#include "job/findings.h"
#include "job/tree.h"

namespace inlay::job {

/// Reports the places where more than its task can read a secret.
class Exposure {
 public:
  enum class Handling {
    kRefuse,
    kWarn,    ///< The job itself holds its secrets.
    kAccept,  ///< `-allow-exposed` names the task.
  };

  Exposure(std::string task, Handling handling, Findings& findings)
      : task_(std::move(task)), handling_(handling), findings_(findings) {}

  /// For a secret in a driver's `config`, or in the command of a check.
  void in_arguments(const Range& where, Mark mark);
  /// For a `template` block that writes a secret.
  void in_file(const Block& block);

 private:
  void report(Diagnostic exposed);

  std::string task_;
  Handling handling_;
  Findings& findings_;
};

/// Whether a block or an attribute of a driver's `config` holds a registry's credentials, which have no other place.
inline bool is_registry_login(std::string_view name) { return name == "auth"; }

}  // namespace inlay::job
