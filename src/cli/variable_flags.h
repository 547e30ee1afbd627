#pragma once
#include "cli/command.h"
#include "hcl/module.h"

namespace inlay::cli {

/// `-var` and `-var-file`.
FlagGroup variable_flags();

/// From those flags and `NOMAD_VAR_*`. Each file is read once in a process, so that it may be a pipe.
hcl::VariableInputs variable_inputs(const Arguments& arguments, hcl::VariableInputs::Undeclared undeclared);

}  // namespace inlay::cli
