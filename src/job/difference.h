#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "job/redactor.h"
#include "job/submit.h"

/// These functions make a plan's diff safe to print. They turn what the rewrite wrote back into something like what the
/// user wrote, with `(sensitive)` for each secret and `(watched)` for each public value that the cluster reads.
namespace inlay::job {

inline constexpr std::string_view kWatchedStandIn = "(watched)";

/// `is_declaration` says whether a line of a template only reads a value into one of inlay's variables.
bool is_declaration(std::string_view line);

/// `has_stand_in` says whether `text` has something of inlay's in place of a secret or a watched value.
bool has_stand_in(std::string_view text);

/// `readable` takes a line of the user's template, or a string of a driver's config.
std::string readable(std::string_view text);

/// `NAME = "value"`, for a line of inlay's own env template.
std::string readable_assignment(std::string_view line);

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
  /// These are Nomad's notes, such as `forces create/destroy update`.
  std::vector<std::string> notes;
  /// `delivers` says whether it, or something inside it, stands for a secret or for what the cluster reads.
  bool delivers = false;
  std::vector<Difference> children;
};

struct DifferenceOptions {
  /// With `kReveal` it hides nothing that the job holds.
  Disclosure secrets = Disclosure::kHide;
  /// Knows the values of the variables that are named as credentials.
  const Redactor& credentials;
  /// `is_mocked` says whether stand-ins took the place of the sources' answers.
  bool is_mocked = false;
};

Difference difference_of(const JobPlan& plan, const Redactor& redactor, const DifferenceOptions& options);

}  // namespace inlay::job
