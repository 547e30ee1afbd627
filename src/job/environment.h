#pragma once
#include "job/findings.h"
#include "job/pieces.h"
#include "job/splice.h"
#include "job/tree.h"

namespace inlay::job {

/// Takes out of a task's `env` the values that it cannot carry, and those built from them.
MovedVariables move_environment(Block& task, const Cutter& cutter, Findings& findings);

/// Refuses each `${NAME}` of a moved variable that Nomad would no longer fill, or would publish.
void check_uses_of_moved(const Block& task, const MovedVariables& moved, Findings& findings);

}  // namespace inlay::job
