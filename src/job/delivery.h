#pragma once
#include "resolve/resolver.h"

namespace inlay::job {

/// How secrets reach a task: the value of `-secrets`.
enum class Delivery {
  kVariables,  ///< The submitter reads them and stores them in the task's Nomad Variable.
  kCluster,    ///< The Nomad client reads those that it can.
  kInline,     ///< The submitter reads them and writes them into the job.
};

/// As `-secrets` spells it.
std::string_view name_of(Delivery delivery);

enum class Purpose { kPreview, kDeploy };

/// Whether the Nomad client reads `reference`, and keeps it fresh, in place of the submitter.
bool cluster_reads(const Reference& reference, Delivery delivery);

/// Leaves what the cluster reads and, in a preview, all that would be issued.
resolve::Policy reading_policy(Delivery delivery, Purpose purpose);

}  // namespace inlay::job
