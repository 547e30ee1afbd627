#pragma once
#include "resolve/resolve.h"

namespace inlay::job {

/// How secrets reach a task: the value of `-secrets`.
enum class Delivery {
  kVariables,  ///< The submitter reads them and stores them in the task's Nomad Variable.
  kCluster,    ///< The Nomad client reads those that it can.
  kInline,     ///< The submitter reads them and writes them into the job.
};

/// Gives the name as `-secrets` spells it.
std::string_view name_of(Delivery delivery);

enum class ReadingPurpose { kPreview, kDeploy };

/// `cluster_reads` says whether the Nomad client reads `reference`, and keeps it fresh, in place of the submitter.
bool cluster_reads(const Reference& reference, Delivery delivery);

/// Gives the policy that leaves what the cluster reads and, in a preview, all that would be issued.
resolve::FetchPolicy reading_policy(Delivery delivery, ReadingPurpose purpose);

}  // namespace inlay::job
