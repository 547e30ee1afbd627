#pragma once
#include "cli/cli.h"
#include "project/job_files.h"

/// The flags that the `job` commands share.
namespace inlay::cli {

/// Gives the flags that say how a job file is read: `-secrets`, `-sensitive-var` and the like.
FlagGroup job_file_flags();

/// Gives what those flags and `variable_flags` say, with the first operand as the path. Pass it to `project::find_jobs`
/// or `project::find_job`.
project::JobOptions job_options(const Arguments& arguments);

}  // namespace inlay::cli
