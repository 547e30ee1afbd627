#pragma once
#include <span>
#include <string>

#include "cli/terminal.h"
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
class ProgressPrinter : public job::Progress {
 public:
  explicit ProgressPrinter(Detail detail) : detail_(detail) {}
  /// This form is for one job among others, on any thread. Each line starts with `name`.
  ProgressPrinter(Detail detail, Stream stream, const std::string& name);

  void announce(Style style, const std::string& text) const;

  void evaluated(const job::Evaluation& evaluation) override;
  void deploying(const job::Deployment& deployment) override;
  void waiting(const job::TaskEvents& task) override;
  void failed(const job::TaskEvents& task) override;

 private:
  void say(const std::string& lines) const;
  void write(const std::string& lines) const;
  std::string shown_id(const std::string& id) const;

  Detail detail_;
  Stream stream_ = Stream::kOut;
  std::string prefix_;
};

/// `readings_text` gives what ends a plan or a run: a table of each reference, who reads it, when, what a change does
/// and when it expires, and then the remarks on the job.
std::string readings_text(const project::JobInput& input);
/// `remarks_text` gives the remarks alone.
std::string remarks_text(const project::JobInput& input);

}  // namespace inlay::cli
