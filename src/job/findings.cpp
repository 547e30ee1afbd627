#include "job/findings.h"

#include <filesystem>

#include "base/strings.h"
#include "job/pieces.h"

namespace inlay::job {
namespace {

/// The path starts at the task's folder, where Nomad starts even a path with a slash in front.
std::filesystem::path path_in_task(std::string destination) {
  for (const auto& [name, folder] : {std::pair{"${NOMAD_SECRETS_DIR}", "secrets"},
                                     {"${NOMAD_TASK_DIR}", "local"},
                                     {"${NOMAD_ALLOC_DIR}", "../alloc"}}) {
    destination = replace_all(destination, name, folder);
  }
  return std::filesystem::path(trim_start(destination, "/")).lexically_normal();
}

}  // namespace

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

void Exposure::in_arguments(const Range& where, Mark mark) {
  report(
      {.summary = "a secret here would show in the host's process list, or in the Nomad client's log",
       .where = where,
       .hint = "set it in the task's env, and let the program read it there; a shell does so for $NAME, with no braces",
       .notes = {origin_note(mark)}});
}

void Exposure::in_file(const JobBlock& block) {
  const std::filesystem::path path = path_in_task(block.text("destination"));
  if (path.empty() || path.string().starts_with("secrets/")) return;
  report({.summary = "a token with read-fs could read the secret in this template's file",
          .where = block.where(),
          .detail =
              fmt::format("write destination = \"secrets/{}\", and point the program there", path.filename().string()),
          .hint = "no token can read a task's secrets folder"});
}

void Exposure::report(Diagnostic exposed) {
  if (handling_ == Handling::kWarn)
    findings_.warn(std::move(exposed));
  else if (handling_ == Handling::kRefuse) {
    exposed.notes.push_back("to accept that, pass -allow-exposed " + task_);
    findings_.refuse(std::move(exposed));
  }
}

}  // namespace inlay::job
