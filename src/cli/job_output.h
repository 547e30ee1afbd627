#pragma once
#include <span>
#include <string>

#include "job/difference.h"
#include "job/follow.h"
#include "project/job_input.h"

/// These functions print a job's plan, its progress and its readings, for standard output.
namespace inlay::cli {

enum class Detail { kChanges, kAll };

/// With `Detail::kChanges`, a new task shows only where its secrets go, and a removed one only its name.
std::string difference_text(const job::Difference& job, Detail detail);

/// `dry_run_text` gives what the scheduler would do, from Nomad's answer to a plan.
std::string dry_run_text(const Value& answer, const job::Redactor& redactor);

std::string placement_text(std::span<const job::PlacementFailure> failures);

/// Prints how a job gets on, a line for each step, to standard output as the nomad program does.
class ProgressPrinter final : public job::Progress {
 public:
  explicit ProgressPrinter(Detail detail) : detail_(detail) {}

  void evaluated(const job::Evaluation& evaluation) override;
  void deploying(const job::Deployment& deployment) override;
  void waiting(const job::TaskEvents& task) override;
  void failed(const job::TaskEvents& task) override;

 private:
  std::string shown_id(const std::string& id) const;

  Detail detail_;
};

/// `readings_text` gives what ends a plan or a run: a table of each reference, who reads it, when, what a change does
/// and when it expires, and then the remarks on the job.
std::string readings_text(const project::JobInput& input);

}  // namespace inlay::cli
