#pragma once
#include "secrets/encrypted_file.h"
#include "secrets/sops_policy.h"

/// The sops program, for the keys of cloud services. It never gets to see a Vault address that a file names.
namespace inlay::secrets::sops {

/// `file` has no transit key in its metadata.
std::string decrypt_with_program(std::string_view file, Syntax syntax, const FileContext& context);
std::string revise_with_program(std::string_view file, std::string_view draft, Syntax syntax, const Policy& policy,
                                const FileContext& context);

/// The keys are those of `policy.config_path` or of SOPS's environment variables, where the program finds them too.
std::string encrypt_with_program(std::string_view plaintext, Syntax syntax, const Policy& policy,
                                 const FileContext& context);

}  // namespace inlay::secrets::sops
