#pragma once
#include <string>

#include "files/apply.h"
#include "files/plan.h"

namespace inlay::files {

/// How a file's content changes, in words that are safe to show.
struct Difference {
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
Difference difference_of(const Change& change, const State& state, Disclosure disclosure);

}  // namespace inlay::files
