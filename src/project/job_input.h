#pragma once
#include <optional>
#include <vector>

#include "job/api.h"
#include "job/job_scope.h"
#include "job/submit.h"
#include "project/job_files.h"
#include "project/project.h"
#include "project/run.h"

namespace inlay::project {

/// What a command does with a job, which decides what it asks of Nomad.
enum class JobUse {
  kRender,  ///< It asks nothing.
  kOutput,  ///< It asks what the nomad program, or else the server, can parse.
  kPlan,
  kRun,
};

/// A job file: read, evaluated and rewritten. Its warnings go to the session. `options` come from `job_files.h`.
class JobInput {
 public:
  JobInput(Session& session, const JobOptions& options, JobUse use);

  const job::Prepared& prepared() const { return prepared_; }
  bool is_mocked() const { return session_.mocked(); }
  job::Api connect();
  /// Knows the values of the job's variables that are named as credentials, and are not sensitive.
  job::Redactor open_credentials();
  /// Lets what was issued for the job outlive the command.
  void keep_leases() { run_.keep(); }
  job::Delivery delivery() const { return delivery_; }
  std::span<const resolve::Use> used() const { return used_; }
  /// Sentences for the end of a plan or a run.
  std::vector<std::string> remarks() const;

 private:
  void evaluate(const JobOptions& options);
  void rewrite(job::StaticJob evaluated, job::RewriteOptions options);
  job::JobScope scoped(Reader& reader) const;

  JobUse use_;
  job::Delivery delivery_;
  bool inherits_delivery_ = false;
  Session& session_;
  SourceReading run_;
  std::optional<job::JobFile> file_;
  job::Identity identity_;
  job::Prepared prepared_;
  std::vector<resolve::Use> used_;
};

/// The job whose file, or else whose ID, `options` name. It reads no more sources than the ID needs.
job::Identity identity_of(Session& session, const JobOptions& options);

}  // namespace inlay::project
