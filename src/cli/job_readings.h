#pragma once
#include <span>
#include <string>

#include "job/rewrite.h"

namespace inlay::cli {

/// The table that ends a plan or a run: each reference, who reads it, when, what a change does and when it expires.
/// Empty for a job that has none.
std::string readings_table(std::span<const resolve::Use> used, const job::Rewritten& job, job::Delivery delivery);

}  // namespace inlay::cli
