#pragma once
#include <optional>
#include <vector>

#include "cli/command.h"
#include "cli/run.h"
#include "cli/session.h"
#include "job/api.h"
#include "job/job_scope.h"
#include "job/submit.h"

namespace inlay::cli {

/// The value of `-secrets`, if that is given.
std::optional<job::Delivery> delivery_of(const Arguments& arguments);

/// What a command does with a job, which decides what it asks of Nomad.
enum class JobUse {
  kRender,  ///< It asks nothing.
  kOutput,  ///< It asks what the nomad program, or else the server, can parse.
  kPlan,
  kRun,
};

/// The job that a command line names: read, evaluated and rewritten. Its warnings are printed.
class JobInput {
 public:
  JobInput(const Arguments& arguments, JobUse use);

  const job::Prepared& prepared() const { return prepared_; }
  bool is_mocked() const { return session_.mocked(); }
  job::Api connect();
  /// Knows the values of the job's variables that are named as credentials, and are not sensitive.
  job::Concealer open_credentials();
  /// Lets what was issued for the job outlive the command.
  void keep_leases() { run_.keep(); }
  /// What ends a plan or a run: `readings_table`, and the remarks on the job.
  std::string readings() const;

 private:
  void evaluate(const Arguments& arguments);
  void rewrite(job::StaticJob evaluated, job::RewriteOptions options);
  job::JobScope scoped(Reader& reader) const;

  JobUse use_;
  job::Delivery delivery_;
  bool inherits_delivery_ = false;
  Session session_;
  Run run_;
  std::optional<job::JobFile> file_;
  job::Identity identity_;
  job::Prepared prepared_;
  std::vector<resolve::Use> used_;
};

/// The job whose file, or else whose ID, is the command's operand. It reads no more sources than the ID needs.
job::Identity identity_of_operand(const Arguments& arguments, Session& session);

}  // namespace inlay::cli
