#pragma once
#include "job/delivery.h"
#include "job/tree.h"
#include "sources/refs.h"

namespace inlay::job {

/// `needs_of` gives what `job run` needs of a Nomad token for a job, which may hold Unknowns.
sources::JobNeeds needs_of(StaticJob& job, Delivery delivery);
/// `needs_of_json` does the same for a job in JSON.
sources::JobNeeds needs_of_json(const Value& job);

}  // namespace inlay::job
