#pragma once
#include <optional>
#include <string>
#include <vector>

#include "cli/cli.h"
#include "config/config.h"
#include "hcl/module.h"
#include "job/delivery.h"
#include "project/managed_files.h"
#include "project/run.h"
#include "secrets/keys/keys.h"
#include "value/text.h"

namespace inlay::cli {

/// Gives the flags that name keys for opening encrypted data.
FlagGroup key_flags();
secrets::KeySettings key_settings(const Arguments& arguments);

/// `-var` and `-var-file`.
FlagGroup variable_flags();

/// Reads `-var`, `-var-file` and `NOMAD_VAR_*`. Each file is read only once in a process, so that it may also be a
/// pipe.
hcl::VariableInputs variable_inputs(const Arguments& arguments, hcl::VariableInputs::Undeclared undeclared);

/// `-config`, `-set` and `-allow-command`.
FlagGroup config_flags();
/// The nomad program's own flags (`-address`, `-namespace`, `-ca-cert`, ...), which set keys of the `nomad` block.
FlagGroup nomad_flags();

/// Gives the flag that says the same as a key of `inlay.hcl`, with its dash, or an empty text.
std::string flag_for_key(std::string_view key);

/// Gives the configuration that the flags of `config_flags` and `nomad_flags` ask for.
layers::Request config_request(const Arguments& arguments);

// The flags that many commands share, and the options of `project` that they give.

using project::ManagedFiles;
using project::Session;
using project::SourceReading;
using project::Templating;

/// `own`, then the flags that `session_options` reads.
std::vector<FlagGroup> with_session_flags(std::vector<FlagGroup> own);
/// `arguments` must outlive the result.
project::SessionOptions session_options(const Arguments& arguments);
/// Gives the same as `session_options`, but for a command that may run in a folder that the user has not looked at.
project::SessionOptions wary_session_options(const Arguments& arguments);

inline constexpr Flag kInventoryFlag = {
    "inventory", "PATH",
    "An Ansible inventory: a file, a folder, a script or a list of hosts; repeatable (default: that of ansible.cfg)",
    "i"};

/// `-data`, `-role`, `-inventory`, `-pillar` and their kin, and `-host`, `-group` and `-env`, which choose among them.
FlagGroup data_flags();
/// `-pipe`.
FlagGroup pipe_flags();
project::DataOptions data_options(const Arguments& arguments);

/// `own`, then all that `file_options` and `session_options` read.
std::vector<FlagGroup> with_project_flags(std::vector<FlagGroup> own);
project::FileOptions file_options(const Arguments& arguments);
/// `-state`, or else the folder of this configuration and root.
std::string state_folder_of(const Arguments& arguments);

Disclosure disclosure_of(const Arguments& arguments);

/// The value of `-secrets`, if that is given.
std::optional<job::Delivery> delivery_of(const Arguments& arguments);

}  // namespace inlay::cli
