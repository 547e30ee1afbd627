#pragma once
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "files/plan.h"
#include "files/state.h"
#include "value/text.h"

namespace inlay::files {

/// What happened once files had begun to change.
struct Applied {
  /// `done` says how many of the plan's changes were carried out, from the first on.
  size_t done = 0;
  /// `reloaded` holds the reload commands that succeeded.
  std::vector<Argv> reloaded;
  /// A reload that failed, or was not reached, stays owed.
  std::vector<Diagnostic> failures;
};

/// Stages and validates every file, puts them in place, and runs the reloads. When it throws, nothing has changed.
/// `state` is the one that the plan was made with, opened for writing.
Applied apply(const Plan& plan, State& state, Disclosure disclosure = Disclosure::kHide);

// These are the two halves of `apply`, for a caller that runs the reloads and saves the state when it sees fit.
/// Stages and validates every file, and puts them in place. When it throws, nothing has changed.
Applied put_in_place(const Plan& plan, State& state, Disclosure disclosure);
/// Runs the command, and gives its failure if it has one.
std::optional<Diagnostic> run_reload(const Reload& reload, const std::string& root, const State& state,
                                     Disclosure disclosure);

/// How a file's content changes, in words that are safe to show.
struct ContentDiff {
  enum class Kind {
    kNone,
    kLines,
    kOldLinesHidden,  ///< Nothing tells which of the old bytes are secret.
    kSecretOnly,
    kBinary,   ///< Or too large for a diff.
    kUnknown,  ///< It depends on an issue, which a plan does not make.
  };

  Kind kind = Kind::kNone;
  /// The hunks of a unified diff.
  std::string hunks;
};

/// Call it before the change is applied.
ContentDiff difference_of(const Change& change, const State& state, Disclosure disclosure);

}  // namespace inlay::files
