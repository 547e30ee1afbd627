#pragma once
#include "cli/cli.h"
#include "secrets/document/document.h"
#include "secrets/encrypted_file/readers.h"

namespace inlay::cli {

/// Gives the flags that say what to encrypt to.
FlagGroup target_flags();
/// The flags `-input-type` and `-sops-config`, which reading needs too.
FlagGroup sops_reading_flags();
/// The flags that say which values of a new SOPS file are encrypted, and for whom.
FlagGroup sops_writing_flags();

/// Reads those flags, and the changes to a SOPS file's recipients. The target has a password only if
/// `-encrypt-vault-id` chooses one, and no passphrase.
secrets::EncryptionTarget target_of(const Arguments& arguments, secrets::Keyring& keys);

std::optional<secrets::FileSyntax> input_syntax(const Arguments& arguments);

/// Chooses a new file's format: `-format`, or else the one that the keys, the output's name or `.sops.yaml` point to.
secrets::Format choose_format(const Arguments& arguments, const secrets::EncryptionTarget& target,
                              const std::string& name, const std::string& output, const secrets::Keyring& keys);

}  // namespace inlay::cli
