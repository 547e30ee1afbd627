#pragma once
#include "cli/command.h"
#include "secrets/target.h"

namespace inlay::cli {

/// The flags that say what to encrypt to.
FlagGroup target_flags();
/// `-input-type` and `-sops-config`, which reading needs too.
FlagGroup sops_reading_flags();
/// Which values of a new SOPS file are encrypted, and how.
FlagGroup sops_writing_flags();

/// All that those groups ask for, and the changes to a SOPS file's recipients. It has a password only if
/// `-encrypt-vault-id` chooses one, and no passphrase.
secrets::Target target_of(const Arguments& arguments, secrets::Keyring& keys);

std::optional<secrets::Syntax> input_syntax(const Arguments& arguments);

/// For a new file: `-format`, or else the one that the keys, the name of the output or `.sops.yaml` point to.
secrets::Format choose_format(const Arguments& arguments, const secrets::Target& target, const std::string& name,
                              const std::string& output);

}  // namespace inlay::cli
