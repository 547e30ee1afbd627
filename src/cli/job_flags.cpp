#include "cli/job_flags.h"

#include "cli/flags.h"

namespace inlay::cli {
namespace {

constexpr Flag kJobFileFlags[] = {
    {"secrets", "variables|cluster|inline",
     "How secrets reach a task (default: variables, or cluster for a job that already runs that way)"},
    {"allow-exposed", "TASK", "Lets this task have secrets in its config, or in files outside secrets/; repeatable"},
    {"sensitive-var", "NAME", "Makes this variable secret, as 'sensitive = true' does; repeatable"},
    {"allow-env", "NAME", "Lets the job read this variable with env(); repeatable"},
    {"json", "", "Demands that the job file is JSON; without it, inlay detects the syntax"},
    {"hcl2-strict", "", "Refuses values for undeclared variables (default: true)"},
};

}  // namespace

FlagGroup job_file_flags() { return {"The job", kJobFileFlags}; }

project::JobOptions job_options(const Arguments& arguments) {
  using Undeclared = hcl::VariableInputs::Undeclared;
  return {.path = arguments.operands().empty() ? "" : arguments.operands().front(),
          .variables = variable_inputs(
              arguments, arguments.is_set("hcl2-strict", true) ? Undeclared::kRefuse : Undeclared::kIgnore),
          .delivery = delivery_of(arguments),
          .exposed_tasks = arguments.values("allow-exposed"),
          .must_be_json = arguments.is_set("json"),
          .reads_secrets = !arguments.is_set("no-read")};
}

}  // namespace inlay::cli
