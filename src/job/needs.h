#pragma once
#include "job/delivery.h"
#include "job/tree.h"
#include "sources/refs.h"

namespace inlay::job {

/// What `job run` needs of a Nomad token for a job, which may hold Unknowns.
sources::JobNeeds needs_of(StaticJob& job, Delivery delivery);
/// The same for a job in JSON.
sources::JobNeeds needs_of_json(const Value& job);

}  // namespace inlay::job
