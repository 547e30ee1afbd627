#pragma once
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "job/delivery.h"
#include "project/managed_files.h"
#include "project/run.h"

/// The flags that many commands share, and the options of `project` that they give.
namespace inlay::cli {

using project::ManagedFiles;
using project::Session;
using project::SourceReading;
using project::Templating;

/// `own`, then the flags that `session_options` reads.
std::vector<FlagGroup> with_session_flags(std::vector<FlagGroup> own);
/// `arguments` must outlive the result.
project::SessionOptions session_options(const Arguments& arguments);
/// As `session_options`, for a command that may run in a folder that the user has not looked at.
project::SessionOptions wary_session_options(const Arguments& arguments);

/// `-data`, `-role`, `-pillar`, `-grains`, and `-host`, `-group` and `-env`, which choose among them.
FlagGroup data_flags();
/// `-pipe`.
FlagGroup pipe_flags();
project::DataOptions data_options(const Arguments& arguments);

/// `own`, then all that `file_options` and `session_options` read.
std::vector<FlagGroup> with_project_flags(std::vector<FlagGroup> own);
project::FileOptions file_options(const Arguments& arguments);
/// `-state`, or else the folder of this configuration and root.
std::string state_folder_of(const Arguments& arguments);

/// The value of `-secrets`, if that is given.
std::optional<job::Delivery> delivery_of(const Arguments& arguments);

}  // namespace inlay::cli
