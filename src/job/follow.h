#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "job/api.h"
#include "job/redactor.h"
#include "value/value.h"

namespace inlay::job {

/// Allocations of one group for which the scheduler found no node.
struct PlacementFailure {
  std::string group;
  int64_t allocations = 0;
  std::vector<std::string> reasons;
};

/// Reads the `FailedTGAllocs` of a plan or an evaluation.
std::vector<PlacementFailure> placement_failures(const Value& by_group, const Redactor& redactor);

struct Allocation {
  std::string id;
  std::string group;
  std::string node;
};

struct Evaluation {
  std::string id;
  std::string status;
  std::vector<Allocation> allocations;
  std::vector<PlacementFailure> failures;
};

struct Deployment {
  struct Group {
    std::string name;
    int64_t desired = 0;
    int64_t placed = 0;
    int64_t healthy = 0;
    int64_t unhealthy = 0;

    bool operator==(const Group&) const = default;
  };

  std::string id;
  int64_t job_version = 0;
  std::string status;
  std::string description;
  std::vector<Group> groups;

  bool operator==(const Deployment&) const = default;
};

struct TaskEvents {
  struct Event {
    int64_t unix_seconds = 0;
    std::string type;
    std::string message;
  };

  Allocation allocation;
  std::string task;
  std::vector<Event> events;
};

/// Hears how a job gets on. No text in it holds a secret of the job.
class Progress {
 public:
  virtual ~Progress() = default;

  virtual void evaluated(const Evaluation& evaluation) = 0;
  /// `deploying` is called for each change.
  virtual void deploying(const Deployment& deployment) = 0;
  /// A task has not started, since a template waits for what its one event says.
  virtual void waiting(const TaskEvents& task) = 0;
  virtual void failed(const TaskEvents& task) = 0;
  /// `is_interrupted` says whether to stop following. It is asked every few seconds.
  virtual bool is_interrupted() const { return false; }
};

enum class Ending { kSucceeded, kNotPlaced, kFailed, kInterrupted };

/// Follows an evaluation, its deployment and any rollback to their end, as `nomad job run` does.
Ending follow(Api& api, const std::string& evaluation, const Redactor& redactor, Progress& progress);
/// Follows a deployment that is under way, and any rollback.
Ending follow_deployment(Api& api, const std::string& deployment, const Redactor& redactor, Progress& progress);
/// Follows an evaluation alone, as for a job that is being stopped.
Ending follow_evaluation(Api& api, const std::string& evaluation, const Redactor& redactor, Progress& progress);

/// The latest deployment, if it is that of the job at `modify_index`. It has no groups.
std::optional<Deployment> deployment_at(Api& api, int64_t modify_index);

}  // namespace inlay::job
