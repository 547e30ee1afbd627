#pragma once
#include <set>
#include <string>

#include "job/delivery.h"
#include "job/tree.h"

namespace inlay::job {

/// The Nomad Variables that `job run` reads and writes for a job, which may hold Unknowns. A part of a path that is not
/// known is `*`.
std::set<std::string> variable_paths(StaticJob& job, Delivery delivery);

}  // namespace inlay::job
