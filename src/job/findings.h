#pragma once
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/functional.h"
#include "job/tree.h"

namespace inlay::job {

/// The errors and warnings of one pass over a job. A `dynamic` block repeats its faults, so each is kept once a place.
class Findings {
 public:
  void warn(Diagnostic warning);
  void refuse(Diagnostic error);
  /// Runs `step` and notes its failure, at `where` unless that has a place. Gives whether it succeeded.
  bool attempt(const Range& where, FunctionRef<void()> step);

  /// Throws all the errors, if there is one.
  std::vector<Diagnostic> take_warnings();

 private:
  bool is_new(const Diagnostic& diagnostic);

  std::set<std::pair<std::string_view, uint32_t>> seen_;
  std::vector<Diagnostic> errors_;
  std::vector<Diagnostic> warnings_;
};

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

  /// `in_arguments` reports a secret in a driver's `config`, or in the command of a check.
  void in_arguments(const Range& where, Mark mark);
  /// Checks a `template` block that writes a secret.
  void in_file(const JobBlock& block);

 private:
  void report(Diagnostic exposed);

  std::string task_;
  Handling handling_;
  Findings& findings_;
};

/// `is_registry_login` says whether a block or an attribute of a driver's `config` holds a registry's credentials,
/// which have no other place.
inline bool is_registry_login(std::string_view name) { return name == "auth"; }

}  // namespace inlay::job
