#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace inlay {

Error::Error(Diagnostic diagnostic) { diagnostics_.push_back(std::move(diagnostic)); }

Error Error::all(std::vector<Diagnostic> diagnostics) {
  Error error(diagnostics.front());
  error.diagnostics_ = std::move(diagnostics);
  return error;
}

void Error::locate(const Range& where) {
  for (Diagnostic& diagnostic : diagnostics_) {
    if (!diagnostic.where) diagnostic.where = where;
  }
}

void Error::note(const std::string& text) {
  for (Diagnostic& diagnostic : diagnostics_) diagnostic.notes.push_back(text);
}

const char* Error::what() const noexcept {
  return first().summary.view().data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a C string literal
}

void throw_errno(Literal summary, std::string_view subject, Literal hint) {
  const std::string reason = std::generic_category().message(errno);
  throw Error({.summary = summary, .detail = fmt::format("{}: {}", subject, reason), .hint = hint});
}

void refuse_past_limit(Literal summary, size_t limit, std::string_view unit, const Range& where) {
  throw Error({.summary = summary,
               .where = where,
               .detail = fmt::format("the limit is {} {}", limit, unit),
               .hint = "make the input smaller; if it is small, look for a value that grows or repeats without end",
               .cause = Cause::kLimit});
}

}  // namespace inlay
