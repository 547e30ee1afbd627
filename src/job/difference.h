#pragma once
#include <string>
#include <vector>

#include "job/concealer.h"
#include "job/submit.h"

namespace inlay::job {

/// A node of a plan's diff. It is safe to print, and shows secrets where the user wrote them, not how they travel.
struct Difference {
  enum class Kind {
    kObject,
    kField,
    kText,  ///< A field whose children are its lines.
    kLine,  ///< `name` is the line.
  };
  enum class Change { kNone, kAdded, kDeleted, kEdited };

  Kind kind = Kind::kObject;
  Change change = Change::kNone;
  std::string name;
  /// A field's values, quoted, or a note in brackets for one that is hidden.
  std::string before;
  std::string after;
  /// Such as `forces create/destroy update`.
  std::vector<std::string> notes;
  /// Whether it, or something inside it, stands for a secret or for what the cluster reads.
  bool delivers = false;
  std::vector<Difference> children;
};

struct DifferenceOptions {
  /// With `kShown` it hides nothing that the job holds.
  Secrets secrets = Secrets::kHidden;
  /// Knows the values of the variables that are named as credentials.
  const Concealer& credentials;
  /// Whether stand-ins took the place of the sources' answers.
  bool is_mocked = false;
};

Difference difference_of(const Plan& plan, const Concealer& concealer, const DifferenceOptions& options);

}  // namespace inlay::job
