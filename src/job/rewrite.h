#pragma once
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "job/delivery.h"
#include "job/items.h"
#include "job/outage.h"
#include "job/redactor.h"
#include "job/tree.h"

namespace inlay::job {

/// `kEnvironmentFile` says where the template that inlay adds to a task is rendered.
inline constexpr std::string_view kEnvironmentFile = "secrets/inlay.env";
inline constexpr std::string_view kOnceEnvironmentFile = "secrets/inlay-once.env";

/// A job that is ready for Nomad, but for the names of its items.
struct Rewritten {
  JobBlock job;
  /// `variables` holds what must be stored, under stand-in names.
  NomadVariables variables;
  /// For each secret to be stored, the calls or variables that it came from.
  std::map<std::string, std::set<std::string>> origins;
  /// For each reference that the cluster reads, the `change_mode` of the templates that read it.
  std::map<Reference, std::set<std::string>> change_modes;
  Redactor redactor{Delivery::kVariables};
  std::vector<Diagnostic> warnings;
  /// Sentences for the end of a plan: what the tasks hold or depend on that the job file does not show.
  std::vector<std::string> remarks;
};

struct RewriteOptions {
  Delivery delivery = Delivery::kVariables;
  /// The tasks that `-allow-exposed` names.
  std::vector<std::string> exposed_tasks;
  ClusterFacts cluster;
};

/// Moves secrets, and what the cluster reads, into templates. Throws one Error for all that cannot reach its task
/// unseen and unchanged. `used` is what the evaluation of `job` read or left.
Rewritten rewrite(StaticJob job, const RewriteOptions& options, std::span<const resolve::Use> used);

}  // namespace inlay::job
