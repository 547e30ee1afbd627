#pragma once
#include <set>
#include <span>
#include <string>
#include <vector>

#include "project/job_files.h"
#include "project/templating.h"
#include "sources/refs.h"

/// Lists what jobs, templates and configurations would read, and contacts nothing.
namespace inlay::inspect {

struct FoundReference {
  sources::ListedCall call;
  bool is_read_by_cluster = false;
  /// The tasks that the cluster reads it for, as far as they are known.
  std::set<sources::Workload> tasks;
  /// The namespace that the job names, if the file is a job that names one.
  std::string job_namespace;

  /// Whether some policy must grant it.
  bool needs_rule() const;
};

struct UnseenText {
  sources::Unseen what;
  bool is_read_by_cluster = false;
};

struct ListedJob {
  std::string file;
  sources::JobNeeds needs;
};

struct Inventory {
  std::vector<FoundReference> references;
  std::vector<UnseenText> unseen;
  std::vector<ListedJob> jobs;
  /// The failures of single files among several. Each has an entry in `unseen` too.
  std::vector<Error> failures;
};

struct InventoryOptions {
  /// The options of the session, for a configuration that is not the session's own.
  project::SessionOptions session;
  project::DataOptions data;
  project::JobOptions job;
  /// A mock file names each answer as the file asks for it, with no namespace of the job's.
  bool is_for_mock = false;
};

/// Whether a file is a configuration of inlay's, by its name or its blocks.
bool is_configuration(const std::string& path);

/// Each path is a job, a template, a configuration, or a folder of those. With one file, its failure is thrown.
Inventory take_inventory(project::Session& session, std::span<const std::string> paths,
                         const InventoryOptions& options);

// What the files of this folder share.

/// Adds the calls of a job's HCL, and those of its tasks' templates. `files` gets the local files that it reads.
void list_job(project::Session& session, const project::JobOptions& job, bool is_for_mock, Inventory& inventory,
              std::set<std::string>& files);
/// Evaluates all of the session's configuration under the Reader of `list_calls`. What fails goes to `unseen`.
void explore_configuration(project::Session& session, const project::DataOptions& data, Reader& reader,
                           std::vector<sources::Unseen>& unseen);

}  // namespace inlay::inspect
