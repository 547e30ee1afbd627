#pragma once
#include <span>
#include <string>

#include "job/difference.h"
#include "job/placement.h"

/// A job's plan, as text for standard output.
namespace inlay::cli {

enum class Detail { kChanges, kAll };

/// With `Detail::kChanges`, a new task shows only where its secrets go, and a removed one only its name.
std::string difference_text(const job::Difference& job, Detail detail);

/// What the scheduler would do, from Nomad's answer to a plan.
std::string dry_run_text(const Value& answer, const job::Concealer& concealer);

std::string placement_text(std::span<const job::PlacementFailure> failures);

}  // namespace inlay::cli
