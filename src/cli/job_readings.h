#pragma once
#include <string>

#include "project/job_input.h"

namespace inlay::cli {

/// What ends a plan or a run: a table of each reference, who reads it, when, what a change does and when it expires,
/// and then the remarks on the job.
std::string readings_text(const project::JobInput& input);

}  // namespace inlay::cli
