#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "job/submit.h"

/// What is done to a job that Nomad has, with no need of its file: stopping it, reverting it, and finding its
/// variables.
namespace inlay::job {

/// These options mean what the flags of the same names mean in `nomad job stop`.
struct StopOptions {
  bool purge = false;
  bool global = false;
  bool no_shutdown_delay = false;
  int64_t eval_priority = 0;
};

/// Gives the evaluation, which is empty if there is none. Throws if there is no such job.
std::string stop(Api& api, const StopOptions& options);

/// Returns once no allocation of the job is left to end.
void wait_for_allocations(Api& api);

/// A revert whose version Nomad keeps, with all its items.
struct Reversion {
  /// An environment variable, or a template's destination, whose secret is another after the revert.
  struct Secret {
    /// `GROUP/TASK`
    std::string task;
    std::string target;

    auto operator<=>(const Secret&) const = default;
  };

  int64_t from = 0;
  int64_t to = 0;
  NomadVariables needed;
  std::set<Secret> going_back;
  /// `is_inline` says whether that version holds its secrets itself.
  bool is_inline = false;
};

/// `version` is a number or a tag. It writes nothing, and throws if the version or any of its items is gone.
Reversion prepare_revert(Api& api, const std::string& version);
Registration revert(Api& api, const Reversion& reversion);

/// A job, past or present, for whose tasks there are variables.
struct JobVariables {
  Identity job;
  std::set<std::string> paths;
};

/// Gives those that the token may list in the client's namespace, which may be `*`.
std::vector<JobVariables> jobs_with_variables(sources::NomadClient& client);

}  // namespace inlay::job
