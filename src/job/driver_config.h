#pragma once
#include <set>
#include <string>

#include "job/exposure.h"
#include "job/findings.h"
#include "job/pieces.h"
#include "job/splice.h"
#include "job/tree.h"

namespace inlay::job {

/// How the environment variables that carry the secrets of a driver's `config` begin.
inline constexpr std::string_view kConfigVariablePrefix = "INLAY_CONFIG_";

struct ConfigVariables {
  MovedVariables all;
  /// The names of those that hold a secret of a registry's `auth`.
  std::set<std::string> of_registry;
};

/// Puts `${NAME}` in place of each secret in a task's `config`, and gives the variables that this needs.
ConfigVariables move_config_secrets(Block& task, const Cutter& cutter, Exposure& exposure, Findings& findings);

}  // namespace inlay::job
