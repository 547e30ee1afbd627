#include "cli/checkup.h"

#include "base/found_program.h"

namespace inlay::cli {

Check failed_check(std::string name, const Diagnostic& failure) {
  std::string detail(failure.summary.view());
  if (!failure.where || !failure.where.file->secret()) {
    if (!failure.detail.empty()) detail += ": " + failure.detail;
    if (!failure.suggestion.empty()) detail += fmt::format("\ndid you mean \"{}\"?", failure.suggestion);
  }
  if (failure.where) detail += "\nat " + failure.where.place();
  for (const std::string& note : failure.notes) detail += "\n" + note;

  Check::Status status = failure.severity == Severity::kError ? Check::Status::kError : Check::Status::kWarning;
  const std::string_view summary = failure.summary.view();
  if (summary == kHeldBack.view() || summary == kFoundProgram.view()) status = Check::Status::kUnchecked;
  return {std::move(name), status, std::move(detail), failure.hint};
}

}  // namespace inlay::cli
