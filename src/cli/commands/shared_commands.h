#pragma once
#include "cli/cli.h"
#include "project/project.h"
#include "watch/watch.h"

/// The commands that the stand-ins for other tools run too.
namespace inlay::cli {

/// Runs `inlay apply`, and gives its exit status.
int apply_files(const Arguments& arguments, project::Session& session);
/// Runs `inlay watch`, and says why it ended. At each reload it loads the configuration from `arguments` again.
watch::WatchEnd watch_to_end(const Arguments& arguments, watch::PublicFiles public_files);
/// Runs `inlay exec`, and gives its exit status.
int run_program(const Arguments& arguments);
int print_version(const Arguments& arguments);

}  // namespace inlay::cli
