#pragma once
#include <optional>
#include <vector>

#include "cli/command.h"
#include "cli/run.h"
#include "cli/session.h"
#include "job/api.h"
#include "job/submit.h"

namespace inlay::cli {

/// The value of `-secrets`.
job::Delivery delivery_of(const Arguments& arguments);

/// The job that a command line names: read, evaluated and rewritten. Its warnings are printed.
class JobInput {
 public:
  JobInput(const Arguments& arguments, job::Purpose purpose);

  const job::Prepared& prepared() const { return prepared_; }
  job::Api connect();
  /// Lets what was issued for the job outlive the command.
  void keep_leases() { run_.keep(); }
  /// See `readings_table`.
  std::string readings() const;

 private:
  void evaluate(const Arguments& arguments);

  job::Delivery delivery_;
  Session session_;
  Run run_;
  std::optional<job::JobFile> file_;
  job::Prepared prepared_;
  std::vector<resolve::Use> used_;
};

/// The job whose file, or else whose ID, is the command's operand. It reads no more sources than the ID needs.
job::Identity identity_of_operand(const Arguments& arguments, Session& session);

}  // namespace inlay::cli
