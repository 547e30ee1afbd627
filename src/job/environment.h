#pragma once
#include "job/exposure.h"
#include "job/findings.h"
#include "job/pieces.h"
#include "job/splice.h"
#include "job/tree.h"

namespace inlay::job {

/// The names that a task's `env` sets.
std::set<std::string> variable_names(const Block& task);

/// Takes out of a task's `env` the values that it cannot carry, and those built from them.
MovedVariables move_environment(Block& task, const Cutter& cutter, Findings& findings);

/// Refuses each `${NAME}` of a moved variable that Nomad would no longer fill, or would publish.
void check_uses_of_moved(const Task& task, const MovedVariables& moved, Exposure& exposure, Findings& findings);

/// Adds to a task's `env`.
void add_variables(Block& task, const std::vector<Entry>& added);

}  // namespace inlay::job
