#include "job/findings.h"

namespace inlay::job {

void Findings::warn(Diagnostic warning) {
  warning.severity = Severity::kWarning;
  if (is_new(warning)) warnings_.push_back(std::move(warning));
}

void Findings::refuse(Diagnostic error) {
  if (is_new(error)) errors_.push_back(std::move(error));
}

bool Findings::attempt(const Range& where, FunctionRef<void()> step) {
  try {
    step();
    return true;
  } catch (Error& error) {
    error.locate(where);
    if (error.cause() == Cause::kLimit) throw;
    for (const Diagnostic& diagnostic : error.diagnostics()) refuse(diagnostic);
    return false;
  }
}

std::vector<Diagnostic> Findings::take_warnings() {
  if (!errors_.empty()) throw Error::all(std::move(errors_));
  return std::move(warnings_);
}

bool Findings::is_new(const Diagnostic& diagnostic) {
  return seen_.emplace(diagnostic.summary.view(), diagnostic.where.begin).second;
}

}  // namespace inlay::job
