#pragma once
#include "job/findings.h"
#include "job/pieces.h"
#include "job/tree.h"

namespace inlay::job {

/// Refuses all that is still in a job after its tasks were rewritten, and may not go to Nomad: secrets, values that are
/// not known, and data that Nomad would alter. In a preview, a stand-in replaces what would be issued and may stay.
void check_leftovers(StaticJob& job, const Cutter& cutter, Findings& findings);

}  // namespace inlay::job
