#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "config/config.h"
#include "gotpl/restrictions.h"

/// The blocks of `inlay.hcl` other than those of the services, each as a plain struct.
namespace inlay::config {

/// A `key "ID" { }` block: an ansible-vault password under that vault id, an age or SSH identity, or both.
struct KeyBlock {
  std::string id;
  Range where;
  /// Both settings give a secret text. Resolve one only when it is needed, since it may read a source.
  std::optional<Setting> password;
  std::optional<Setting> identity;
  /// A path is empty if it is not set.
  std::string password_file;
  std::string identity_file;
};

std::vector<KeyBlock> key_blocks(const Configuration& configuration);

struct HostBlock {
  std::string name;
  Range where;
  std::vector<std::string> groups;
  std::string env;
  std::string recipient;
  /// Both settings give a map, and may read a source.
  std::optional<Setting> vars;
  std::optional<Setting> grains;
};

/// A `data` block. A field that is not set is empty.
struct DataBlock {
  struct Path {
    std::string path;
    /// The path from the folder of the file that holds the block.
    std::string as_written;
  };

  Range where;
  std::string role;
  std::vector<Path> inventories;
  std::string playbook_dir;
  std::string facts;
  std::vector<std::string> file_roots;
  std::string pillar;
  std::string saltenv;
  std::string grains;
  std::vector<Path> paths;
  std::string pipe;
  std::optional<Setting> values;
  std::vector<std::string> hosts;
  std::vector<std::string> groups;
  std::vector<std::string> envs;
};

struct StageBlock {
  std::string name;
  Range where;
  std::vector<std::string> command;
  /// The folder of the file that holds the command.
  std::string folder;
  std::chrono::milliseconds timeout;
  Secrecy secrecy;
};

std::vector<HostBlock> host_blocks(const Configuration& configuration);
std::vector<DataBlock> data_blocks(const Configuration& configuration);
std::vector<StageBlock> stage_blocks(const Configuration& configuration);

/// Gives the `file` blocks, in order. Throws for a label that one `-config` path has twice: merged, such blocks would
/// send the content of one to the hosts of the other.
std::vector<MergedBlock> file_blocks(const Configuration& configuration);

/// Gives what a `file` or an `env_template` block forbids its Go template.
gotpl::Restrictions restrictions_of(const MergedBlock& block);

/// A `jobs "GLOB"` block. Its settings are read only for a job that it matches, so that the others need none of its
/// variables and files. A text that is not set is empty.
struct JobsBlock {
  std::string pattern;
  /// The folder at which the pattern starts.
  std::string folder;
  Range where;
  MergedBlock settings;

  std::string name_space() const { return settings.text("namespace"); }
  std::string region() const { return settings.text("region"); }
  /// Gives a value that `-secrets` takes.
  std::string secrets() const;
  std::vector<std::string> exposed_tasks() const { return settings.texts("allow_exposed"); }
  /// Gives `var_files`, then `vars` as one more file, and `sensitive_vars`.
  hcl::VariableInputs variables() const;
};

std::vector<JobsBlock> jobs_blocks(const Configuration& configuration);

/// The `watch` block. docs/watch.md says what each key means.
struct WatchSettings {
  enum class LogFormat { kText, kJson };
  enum class LeasesOnExit { kKeep, kRevoke };
  /// A signal as it was written. An empty name stands for none.
  struct Signal {
    std::string name;
    Range where;
  };

  std::chrono::nanoseconds gather;
  std::chrono::nanoseconds gather_max;
  std::chrono::nanoseconds poll;
  size_t max_queries;
  /// The address of the status endpoint, or an empty text for none.
  std::string listen;
  LogFormat log_format;
  LeasesOnExit leases_on_exit;
  Signal reload_signal{"SIGHUP"};
  Signal stop_signal;
  std::string pid_file;
  std::optional<std::chrono::nanoseconds> exit_on_failure;
};

WatchSettings watch_settings(const Configuration& configuration);

}  // namespace inlay::config
