#pragma once
#include <set>
#include <string>

#include "job/findings.h"
#include "job/pieces.h"
#include "job/splice.h"
#include "job/tree.h"

/// These are the steps of `rewrite` that take secrets out of a task's `env` and `config`, and the check of what is
/// left.
namespace inlay::job {

/// The names that a task's `env` sets.
std::set<std::string> variable_names(const JobBlock& task);

/// Takes out of a task's `env` the values that it cannot carry, and those built from them.
MovedVariables move_environment(JobBlock& task, const Splitter& splitter, Findings& findings);

/// Refuses each `${NAME}` of a moved variable that Nomad would no longer fill, or would publish.
void check_uses_of_moved(const Task& task, const MovedVariables& moved, Exposure& exposure, Findings& findings);

/// Adds to a task's `env`.
void add_variables(JobBlock& task, const std::vector<Entry>& added);

/// The environment variables that carry the secrets of a driver's `config` begin like this.
inline constexpr std::string_view kConfigVariablePrefix = "INLAY_CONFIG_";

struct ConfigVariables {
  MovedVariables all;
  /// The names of those that hold a secret of a registry's `auth`.
  std::set<std::string> of_registry;
};

/// Puts `${NAME}` in place of each secret in a task's `config`, and gives the variables that this needs.
ConfigVariables move_config_secrets(JobBlock& task, const Splitter& splitter, Exposure& exposure, Findings& findings);

/// Refuses all that is still in a job after its tasks were rewritten, and may not go to Nomad: secrets, values that are
/// not known, and data that Nomad would alter. In a preview, a stand-in replaces what would be issued and may stay.
void check_rewritten_job(StaticJob& job, const Splitter& splitter, Findings& findings);

}  // namespace inlay::job
