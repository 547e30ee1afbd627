#pragma once
#include "cli/cli.h"
#include "watch/watch.h"

/// `watch` and `exec`, for the commands that stand in for other tools. Both load the configuration through
/// `session_options(arguments)`, and `watch` does so again at each reload.
namespace inlay::cli {

/// Runs `inlay watch`, and says why it ended.
watch::WatchEnd watch_to_end(const Arguments& arguments);
/// Runs `inlay watch`, and gives its exit status.
int keep_fresh(const Arguments& arguments);
/// Runs `inlay exec`, and gives its exit status.
int run_program(const Arguments& arguments);

}  // namespace inlay::cli
