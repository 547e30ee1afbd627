#pragma once
#include <string>

#include "job/tree.h"

namespace inlay::job {

enum class Secrets { kHidden, kShown };

/// Static HCL, which Nomad parses to the job that the tree stands for. Every value is known.
std::string print(const Block& job, Secrets secrets);

/// Where the user wrote what stands on a line, counted from 1, of the job as printed with its secrets.
Range origin_of_line(const Block& job, size_t line);

}  // namespace inlay::job
