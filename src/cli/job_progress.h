#pragma once
#include "cli/job_plan_text.h"
#include "job/follow.h"

namespace inlay::cli {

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

}  // namespace inlay::cli
