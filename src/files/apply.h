#pragma once
#include <vector>

#include "base/error.h"
#include "files/plan.h"
#include "files/state.h"

namespace inlay::files {

/// Whether secrets may be shown: in a diff, and in what a failed command printed.
enum class Disclosure { kHide, kReveal };

/// What happened once files had begun to change.
struct Applied {
  /// How many of the plan's changes were carried out, from the first on.
  size_t done = 0;
  /// Those that succeeded.
  std::vector<Argv> reloaded;
  /// A reload that failed, or was not reached, stays owed.
  std::vector<Diagnostic> failures;
};

/// Stages and validates every file, puts them in place, and runs the reloads. When it throws, nothing has changed.
/// `state` is the one that the plan was made with, opened for writing.
Applied apply(const Plan& plan, State& state, Disclosure disclosure = Disclosure::kHide);

}  // namespace inlay::files
