#pragma once
#include <optional>
#include <string_view>
#include <vector>

#include "cli/cli.h"
#include "cli/job_output.h"
#include "job/submit.h"

/// What the files of the `job` commands share. job.cpp works on one job as the nomad program does, job_many.cpp on
/// several at once, and job_lifecycle.cpp on jobs that Nomad already has.
namespace inlay::cli {

// The exit statuses of the nomad program, and those of `-detailed-exitcode`.
inline constexpr int kPlanChangesAllocations = 1;
inline constexpr int kPlanError = 255;
inline constexpr int kJobFailed = 1;
inline constexpr int kRunNotPlaced = 2;
inline constexpr int kJobsDiffer = 2;

Detail detail_of(const Arguments& arguments);
void choose_colour(const Arguments& arguments);
job::SubmitOptions submit_options(const Arguments& arguments);

/// `names_one_job` says whether the operands are a single file.
bool names_one_job(const Arguments& arguments);

int plan_status(const Arguments& arguments, const job::JobPlan& plan);
int run_status(job::Ending ending);

/// Gives the plan's difference to the running job, as it is printed.
std::string plan_difference(const Arguments& arguments, project::JobInput& input, const job::JobPlan& plan);
std::vector<Diagnostic> warnings_of(const job::JobPlan& plan, const job::Redactor& redactor);
std::vector<Diagnostic> warnings_of(const job::Registration& registration);
/// Gives a warning if `remove` fails, since the command has done its main work by then.
std::optional<Diagnostic> try_to_clean_up(FunctionRef<void()> remove);

int plan_many(const Arguments& arguments);
int run_many(const Arguments& arguments);
int list_stale(const Arguments& arguments);

/// `job stop`, `job revert` and `job prune`.
std::vector<Command> job_lifecycle_commands();

}  // namespace inlay::cli
