#include "watch/log.h"

#include "base/strings.h"

namespace inlay::watch {
namespace {

constexpr size_t kMostRememberedWarnings = 10'000;
constexpr size_t kMostReportedAtOnce = 20;

/// Gives the address in a detail, or an empty text if it names none.
std::string_view server_in(std::string_view detail) {
  for (const std::string_view word : split(detail, " ")) {
    if (word.find("://") != std::string_view::npos) return trim_end(word, ":,");
  }
  return {};
}

/// An outage is one problem, however many calls meet it and however its details vary from try to try.
std::string identity_of(const Diagnostic& problem) {
  const std::string_view server = problem.cause == Cause::kUnavailable ? server_in(problem.detail) : "";
  if (!server.empty()) return fmt::format("{} {}", problem.summary.view(), server);
  const std::string_view subject = std::string_view(problem.detail).substr(0, problem.detail.find(':'));
  return fmt::format("{} {} {}", problem.summary.view(), problem.where.place(), subject);
}

/// An outage whose detail is withheld names no server, so it is taken for any other outage of its kind.
bool is_withheld_outage(const Diagnostic& problem) {
  return problem.cause == Cause::kUnavailable && problem.detail.empty();
}

}  // namespace

void Log::report(const Diagnostic& diagnostic) const {
  if (write_diagnostic_) return write_diagnostic_(diagnostic);
  const bool is_error = diagnostic.severity == Severity::kError;
  LogEvent event{.name = is_error ? Literal("problem") : "warning",
                 .message = std::string(diagnostic.summary.view()),
                 .level = is_error ? LogLevel::kError : LogLevel::kWarning};
  const auto add = [&](const char* name, std::string_view text) {
    if (!text.empty()) event.fields.push_back({name, Value::text(text)});
  };
  add("at", diagnostic.where.place());
  if (!diagnostic.where || !diagnostic.where.file->secret()) {
    add("detail", diagnostic.detail);
    add("suggestion", diagnostic.suggestion);
  }
  add("note", join(diagnostic.notes, "; "));
  add("hint", diagnostic.hint.view());
  say(event);
}

void Log::warn_once(Diagnostic warning) {
  if (warned_.size() >= kMostRememberedWarnings) warned_.clear();
  warning.severity = Severity::kWarning;
  if (warned_.insert(std::string(warning.summary.view()) + warning.detail).second) report(warning);
}

size_t Log::set_problems(std::span<const Diagnostic> problems) {
  std::set<std::string> present;
  size_t fresh = 0;
  const auto add = [&](const Diagnostic& problem) {
    const auto [identity, is_first] = present.insert(identity_of(problem));
    if (is_first && !problems_.contains(*identity) && ++fresh <= kMostReportedAtOnce) report(problem);
  };
  for (const Diagnostic& problem : problems) {
    if (!is_withheld_outage(problem)) add(problem);
  }
  for (const Diagnostic& problem : problems) {
    if (!is_withheld_outage(problem)) continue;
    const auto alike = present.lower_bound(std::string(problem.summary.view()));
    if (alike == present.end() || !alike->starts_with(problem.summary.view())) add(problem);
  }
  if (fresh > kMostReportedAtOnce) {
    say({.name = "problem",
         .message = fmt::format("and {} more", fresh - kMostReportedAtOnce),
         .level = LogLevel::kError});
  }
  if (present.empty() && !problems_.empty()) say({.name = "recovered", .message = "all is well again"});
  problems_seen_ += fresh;
  problems_ = std::move(present);
  return problems_.size();
}

}  // namespace inlay::watch
