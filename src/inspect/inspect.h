#pragma once
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "job/env_output.h"
#include "project/job_files.h"
#include "sources/refs.h"

/// Looks into jobs and projects, and changes and issues nothing. `inspect_jobs` below serves `job check` and
/// `job preview`, and `references.h` serves `refs`.
namespace inlay::inspect {

using project::Session;

struct TaskFile {
  Value destination;
  Value content;
};

/// What a task would get. Each value is a text with its marks, in which a part that is not known stands as it is
/// written.
struct TaskView {
  Value group;
  Value task;
  /// The variables are in the order of their names.
  std::vector<job::SetVariable> environment;
  std::vector<TaskFile> files;
};

/// What was found of one job file. No text in it quotes a secret, marked or in the clear, but the values of `tasks`.
struct JobReport {
  std::string file;
  /// The ID is empty if the file could not be evaluated.
  std::string id;
  /// Errors and warnings, in the order of their places.
  std::vector<Diagnostic> findings;
  /// An entry with no place is for all that `-offline` leaves out.
  std::vector<sources::Unseen> unchecked;
  /// The number of warnings that comments accept.
  size_t accepted = 0;
  std::vector<TaskView> tasks;
  /// The values of the secrets that the job holds in the clear.
  std::vector<std::string> clear_secrets;

  size_t count(Severity severity) const;
  /// Gives `text` without those, and without anything else that looks like one. `name` is what it stands under.
  std::string without_clear_secrets(std::string_view name, std::string_view text) const;
};

struct InspectionOptions {
  enum class Purpose {
    kCheck,
    kPreview,  ///< The report has its `tasks`, and no findings but those that spoil them.
  };

  Purpose purpose = Purpose::kCheck;
  bool is_offline = false;
  /// This is called with the number of jobs that are done.
  std::function<void(size_t)> progress = [](size_t) {};
};

/// Gives a report for each job, in order. The jobs share their rounds, so each reference is read once.
std::vector<JobReport> inspect_jobs(Session& session, std::span<const project::FoundJob> jobs,
                                    const InspectionOptions& options);

}  // namespace inlay::inspect
