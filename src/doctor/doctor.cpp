#include "doctor/doctor.h"

#include <algorithm>

#include "base/found_program.h"

namespace inlay::doctor {
namespace {

std::vector<Check> check_configuration(const layers::Layers& layers) {
  std::vector<Check> checks;
  checks.reserve(layers.files.size());
  for (const layers::LoadedFile& file : layers.files)
    checks.push_back({"file", Check::Status::kOk, file.source->name()});
  for (const layers::Finding& finding : layers.printable_findings())
    checks.push_back(failed_check("file", finding.diagnostic));
  if (checks.empty()) return {{"file", Check::Status::kAbsent, "no -config, INLAY_CONFIG or ./inlay.hcl"}};
  return checks;
}

}  // namespace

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

std::vector<Chapter> examine(FunctionRef<project::SessionOptions()> options) {
  Chapter configuration{"configuration", "Configuration"};
  Chapter programs{"program", "Programs", check_programs()};
  std::optional<Session> session;
  try {
    session.emplace(options());
  } catch (const Error& error) {
    // Without it, nobody can tell which servers and keys are meant.
    for (const Diagnostic& failure : error.diagnostics()) configuration.checks.push_back(failed_check("file", failure));
    return {configuration, programs};
  }
  confine(*session);
  configuration.checks = check_configuration(session->configuration().layers());
  std::ranges::move(check_configured_programs(*session), std::back_inserter(programs.checks));
  const Chapter servers{"server", "Servers", check_servers(*session)};
  const Chapter keys{"key", "Keys", check_keys(*session)};
  return {configuration, servers, keys, programs};
}

}  // namespace inlay::doctor
