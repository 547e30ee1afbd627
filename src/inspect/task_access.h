#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/delivery.h"
#include "job/tree.h"
#include "project/job_files.h"
#include "sources/refs.h"
#include "value/unknown.h"

/// Who a task is to Vault and Nomad, and what they let it read.
namespace inlay::inspect {

/// Gives a job's identity with the namespace that it will be in, unless a source decides that.
job::Identity placed_identity(project::Session& session, const job::Identity& identity);

/// Gives the calls in a task's HCL that its Nomad client will make.
std::vector<Placeholder> cluster_reads_of(const job::JobBlock& task, job::Delivery delivery);

sources::Workload workload_of(const job::Task& task, const job::Identity& identity, job::Delivery delivery);

/// Gives a template's reference with the cluster that the task's `vault` or `consul` block names.
Reference in_cluster_of(const job::Task& task, Reference reference);

/// Whether every task may read this with no policy, as it may its own Nomad Variables.
bool needs_no_rule(const sources::Workload& task, const Reference& reference);

class TaskAccess {
 public:
  explicit TaskAccess(sources::Services& services) : services_(services) {}

  /// A server's failure gives the verdict that nobody can tell.
  resolve::ReadPermission check(const sources::Workload& task, const Reference& reference);
  /// Gives those of a listing of variables that the task would see, or nothing if that cannot be told.
  std::optional<Value> listed_for(const sources::Workload& task, const Value& variables);

 private:
  resolve::ReadPermission ask(const sources::Service& service, FunctionRef<resolve::ReadPermission()> question);
  resolve::ReadPermission check_vault(sources::Workload task, const Reference& reference);
  /// Gives the `vault` block of the Nomad agent, or null if the token may not read that.
  Value agents_vault(const std::string& cluster);

  sources::Services& services_;
  std::optional<Value> agent_config_;
  /// The first failure of each service, so that one that is away is not waited for again.
  std::map<const sources::Service*, std::string> failures_;
};

}  // namespace inlay::inspect
