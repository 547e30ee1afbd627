#pragma once
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "ct_config/block_text.h"

/// The writers of the blocks of `inlay.hcl`.
namespace inlay::ct_config {

/// What each writer reads, and adds to.
struct Converter {
  const ToolRun& run;
  const ToolSetting& root;
  Conversion& result;
  std::vector<std::string>& without_effect;
};

/// Writes `consul`, `vault` and `nomad`.
void write_servers(const Converter& converter);
/// Gives the variables through which the tools tell a command of their servers.
std::map<std::string, std::string> server_variables(const Converter& converter);
/// Gives how long the tool would go on trying a server that fails.
std::chrono::nanoseconds retry_time(const Converter& converter);

/// Writes a `file` block for each template and each sink.
void write_files(const Converter& converter);
/// Sets the keys that a `template` and an `env_template` share, and notes the template for the first checks.
void write_template(const Converter& converter, const ToolSetting& from, BlockText& to);
/// Sets `gather` and `gather_max` from a `wait` block, which may be null.
void write_wait(const ToolSetting* wait, BlockText& to);

/// Gives the name of a signal in capitals, or an empty text for none.
std::string signal_of(const ToolSetting& block, std::string_view key);

/// Writes `exec`, if there is a program.
void write_program(const Converter& converter);

/// An `env` block, which says what a command or the program inherits.
struct EnvRules {
  /// `env` may be null. Throws for an entry of `custom` with no `=`.
  explicit EnvRules(const ToolSetting* env);

  bool pristine = false;
  std::vector<std::string> allowed;
  std::vector<std::string> denied;
  std::map<std::string, std::string> custom;
  const ToolSetting* origin = nullptr;
};

/// Gives the entries of a map for `variables`. Those that are named like credentials become overrides of `key`.
std::map<std::string, std::string> entries_for(const std::map<std::string, std::string>& variables,
                                               const ToolSetting* origin, std::string_view key, BlockText& block);
/// Writes a map of HCL whose values are expressions already.
std::string map_text(const std::map<std::string, std::string>& entries);

/// Gives the words of a command. One string with a space in it runs through `sh -c`.
std::vector<std::string> argv_of(std::vector<std::string> command);

/// Gives the expression for the variables of envconsul's `prefix`, `service` and `secret` blocks, or an empty text.
std::string fetched_variables(const ToolSetting& root, const EnvRules& rules);

}  // namespace inlay::ct_config
