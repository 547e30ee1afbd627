#pragma once
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/function_ref.h"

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

}  // namespace inlay::job
