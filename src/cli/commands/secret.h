#pragma once

#include <string>
#include <vector>

#include "cli/cli.h"
#include "cli/flags.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/file.h"
#include "secrets/secrets.h"

namespace inlay::cli {

/// What each `inlay secret` command starts from.
struct SecretSetup {
  explicit SecretSetup(const Arguments& given);

  /// Gives the context of the file at `path`, which may be `-`.
  secrets::FileContext context(const std::string& path);
  /// Completes the target for a file that is encrypted for the first time, and gives its format.
  secrets::Format prepare_new(const std::string& name, const std::string& output);

  const Arguments& arguments;
  Session session;
  secrets::Keyring& keys;
  secrets::EncryptionTarget target;
};

inline constexpr Flag kPlainFlag = {"plain", "",
                                    "Allows a value to be stored unencrypted, where that is otherwise refused"};
inline constexpr Flag kIgnoreMacFlag = {"ignore-mac", "",
                                        "Opens a SOPS file that was changed by hand; a write mends its MAC"};
inline constexpr Flag kPassphraseFlag = {"passphrase", "", "Asks for a passphrase, for age or OpenPGP", "symmetric"};
inline constexpr Flag kExcludeFlag = {"exclude", "PATTERN", "Leaves out the files and folders that match; repeatable"};

/// Gives the operands, or else the working directory.
std::vector<std::string> paths_or_here(const Arguments& arguments);

/// Gives the groups in `own`, and then the flags that a SecretSetup reads.
std::vector<FlagGroup> with_secret_flags(std::vector<FlagGroup> own);

/// Reads a value from standard input as it is, or from a prompt on a terminal. An empty one or a lone line end is
/// refused, since that is what a failed command or an unset variable gives.
std::string read_secret_value();

std::vector<Command> secret_value_commands();
std::vector<Command> secret_edit_commands();
std::vector<Command> secret_tree_commands();
std::vector<Command> secret_reader_commands();
std::vector<Command> secret_git_commands();

}  // namespace inlay::cli
