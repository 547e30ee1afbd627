#pragma once
#include "job/findings.h"
#include "job/pieces.h"
#include "job/splice.h"
#include "job/tree.h"

namespace inlay::job {

/// How the environment variables that carry the secrets of a driver's `config` begin.
inline constexpr std::string_view kConfigVariablePrefix = "INLAY_CONFIG_";

/// Puts `${NAME}` in place of each secret in a task's `config`, and gives the variables that this needs.
MovedVariables move_config_secrets(Block& task, const Cutter& cutter, Findings& findings);

/// The warning for a secret that reaches a driver's `config`.
Diagnostic logged_by_nomad(const Range& where, Mark mark);

}  // namespace inlay::job
