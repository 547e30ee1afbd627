#pragma once
#include <optional>
#include <string>
#include <vector>

#include "cli/cli.h"
#include "cli/flags.h"
#include "exec/exec.h"
#include "project/exec_values.h"
#include "watch/watch.h"

/// The flags and the `exec` block, which say how `exec` and `watch` run a program.
namespace inlay::cli {

inline constexpr Flag kMaskFlag = {
    "mask", "",
    "Hides secrets in the program's output (default: true, but the run fails if that alters output that looks like "
    "data)"};

/// Gives the flags of the program.
FlagGroup program_flags();
/// `-gather` and `-poll`.
FlagGroup following_flags();

/// Gives the words after `--`, or else `exec.command`. They are empty if there is no program.
std::vector<std::string> program_words(const Arguments& arguments, const config::Configuration& configuration);

/// A reading of the configuration for `exec` or `watch`, with its program if it has one.
class ProgramSetup : public watch::WatchSetup {
 public:
  /// `arguments` must outlive this object.
  explicit ProgramSetup(const Arguments& arguments);

  bool has_program() const { return !program_words(arguments_, session_.configuration()).empty(); }
  /// Makes the program's task. `usual` is what a change does if nothing says otherwise.
  void add_program(exec::UserProgram& program, watch::Reaction usual);

  const config::WatchSettings& settings() const override { return settings_; }
  resolve::Sources& sources() override { return session_.sources(); }
  sources::Services& services() override { return session_.services(); }
  bool is_mocked() const override { return session_.mocked(); }
  void forget_keys() override { session_.forget_keys(); }
  watch::WatchTask* files() override { return nullptr; }
  watch::ProgramTask* program() override { return program_ ? &*program_ : nullptr; }
  Session& session() { return session_; }

 protected:
  const Arguments& arguments() const { return arguments_; }

 private:
  const Arguments& arguments_;
  Session session_;
  config::WatchSettings settings_;
  std::optional<project::ExecValues> values_;
  std::optional<watch::ProgramTask> program_;
};

}  // namespace inlay::cli
