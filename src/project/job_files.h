#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hcl/module.h"
#include "job/delivery.h"
#include "job/tree.h"
#include "project/project.h"

/// Finds the job files that a command names, and gives each the options of the flags and of the `jobs` blocks.
namespace inlay::project {

struct JobOptions {
  /// The job's file. For `identity_of`, it may be the job's ID.
  std::string path;
  /// The text of that file, which `find_jobs` reads.
  SourcePtr source;
  hcl::VariableInputs variables;
  /// `delivery` is unset when neither the command line nor a block names one.
  std::optional<job::Delivery> delivery;
  /// The job must have each of these tasks.
  std::vector<std::string> exposed_tasks;
  /// These tasks are named for several jobs at once, so this job need not have them.
  std::vector<std::string> exposed_if_present;
  bool must_be_json = false;
  /// Under `-no-read`, a plan reads neither a source's secrets nor those that are stored.
  bool reads_secrets = true;
  /// Both count where the job names none. An empty one leaves the choice to the settings of Nomad.
  std::string name_space;
  std::string region;

  /// Gives `identity` with the namespace and the region of these options, where it has none.
  job::Identity with_defaults(job::Identity identity) const;
};

struct FoundJob {
  JobOptions options;
  /// This is set if the file cannot be read or parsed, and then only `options.path` counts.
  std::optional<Error> failure;
};

/// Gives a job for each of `paths` that is a file, and the jobs below each that is a folder, sorted by name. A file
/// that is named twice comes once. `given` holds what the flags say. Throws if a folder holds no job.
std::vector<FoundJob> find_jobs(const Session& session, std::span<const std::string> paths, const JobOptions& given);

/// Gives the options of the one file `given.path`, and throws if that cannot be read.
JobOptions find_job(const Session& session, const JobOptions& given);

}  // namespace inlay::project
