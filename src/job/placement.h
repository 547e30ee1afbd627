#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "job/concealer.h"
#include "value/value.h"

namespace inlay::job {

/// Allocations of one group for which the scheduler found no node.
struct PlacementFailure {
  std::string group;
  int64_t allocations = 0;
  std::vector<std::string> reasons;
};

/// Reads the `FailedTGAllocs` of a plan or an evaluation.
std::vector<PlacementFailure> placement_failures(const Value& by_group, const Concealer& concealer);

}  // namespace inlay::job
