#pragma once
#include <span>

#include "base/functional.h"
#include "cli/cli.h"
#include "files/apply.h"
#include "files/plan.h"

/// What `plan`, `apply` and the bundle commands share: their flags, and what they print.
namespace inlay::cli {

/// `-root`, `-state`, `-prune`, `-forget` and `-reveal`.
FlagGroup destination_flags();
/// `-json` and `-detailed-exitcode`.
FlagGroup plan_flags();
/// `-json` and `-diff`.
FlagGroup apply_flags();

files::Root root_of(const Arguments& arguments);
files::Others others_of(const Arguments& arguments);

/// Prints the plan and gives the exit status. `heading` holds more entries for `-json`.
int show_plan(const Arguments& arguments, const files::Plan& plan, const files::State& state,
              std::vector<Entry> heading = {});

/// Applies the plan, calls `delivered` once files may have changed, prints what happened and gives the exit status.
int apply_plan(const Arguments& arguments, const files::Plan& plan, files::State& state, FunctionRef<void()> delivered,
               std::vector<Entry> heading = {});

}  // namespace inlay::cli
