#pragma once
#include <optional>
#include <string>
#include <vector>

#include "inspect/inspect.h"
#include "inspect/task_access.h"
#include "inspect/tolerant_reader.h"
#include "job/job.h"
#include "job/submit.h"
#include "job/written_texts.h"

/// What the steps of `inspect_jobs` share.
namespace inlay::inspect {

/// What one round finds of one job.
struct Observations {
  std::vector<Diagnostic> findings;
  std::vector<sources::Unseen> unchecked;
  /// Whether the round lacked an answer, so that nothing else here counts.
  bool is_pending = false;

  void add(const Error& error) {
    findings.insert(findings.end(), error.diagnostics().begin(), error.diagnostics().end());
  }
  /// Adds what a Reader could not read. `place` gives the place in the job file for that of a call.
  void add_unread(const TolerantReader& reader, FunctionRef<Range(const Range&)> place);
};

/// The job around a task, and the round in which it is looked into.
struct TaskSetting {
  Session& session;
  const InspectionOptions& options;
  TaskAccess& access;
  Reader& round;
  const job::Identity& identity;
  const job::WrittenTexts& texts;
};

/// Runs a task's templates as its Nomad client would. `workload` is the task's. With `is_exposed`, it may write
/// secrets outside `secrets/`.
TaskView view_of(const job::Task& task, const sources::Workload& workload, bool is_exposed, const TaskSetting& setting,
                 Observations& seen);

/// Adds a finding if a task may not make a call, or an entry of `unchecked` if nobody can tell.
void check_access(const sources::Workload& task, const Reference& reference, const Site& site,
                  const TaskSetting& setting, Observations& seen);

/// Warns of each secret that a job holds in the clear, and gives their values.
std::vector<std::string> check_clear_secrets(const job::JobFile& file, const job::JobBlock& job,
                                             const job::WrittenTexts& texts, Observations& seen);

/// Whether a comment accepts the warning at `where`.
bool is_accepted(const Range& where, const hcl::Body& file);

/// Asks Nomad about jobs. After an outage it asks no more.
class NomadOpinion {
 public:
  explicit NomadOpinion(Session& session) : session_(session) {}

  // Both give the default if Nomad does not say.
  job::Release release(const job::Identity& job);
  job::Delivery delivery(const job::Identity& job, const job::JobFile& file);

  /// Has Nomad parse and validate a job. `tree` gives its messages their places.
  void validate(const job::Prepared& prepared, const job::Identity& identity, const job::JobBlock& tree,
                Observations& seen);

 private:
  /// Gives the failure of `step`, if it has one.
  std::optional<Error> attempt(const job::Identity& job, FunctionRef<void(job::Api&)> step);

  Session& session_;
  std::optional<job::Release> release_;
  std::optional<Error> outage_;
};

}  // namespace inlay::inspect
