#pragma once
#include <string>
#include <vector>

#include "job/api.h"
#include "job/concealer.h"
#include "job/placement.h"

namespace inlay::job {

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
  /// Called for each change.
  virtual void deploying(const Deployment& deployment) = 0;
  /// A task has not started, since a template waits for what its one event says.
  virtual void waiting(const TaskEvents& task) = 0;
  virtual void failed(const TaskEvents& task) = 0;
};

enum class Ending { kSucceeded, kNotPlaced, kFailed };

/// Follows an evaluation, its deployment and any rollback to their end, as `nomad job run` does.
Ending follow(Api& api, const std::string& evaluation, const Concealer& concealer, Progress& progress);

}  // namespace inlay::job
