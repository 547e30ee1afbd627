#include "cli/key_flags.h"

#include "cli/prompt.h"
#include "cli/terminal.h"

namespace inlay::cli {
namespace {

constexpr Flag kFlags[] = {
    {"vault-password-file", "FILE", "an ansible-vault password, or a program that prints it", "vault-pass-file"},
    {"vault-id", "ID@SOURCE", "a password with its vault id; SOURCE is a file, a program or 'prompt'"},
    {"ask-vault-pass", "", "ask for an ansible-vault password", "ask-vault-password"},
    {"identity", "FILE", "an age identity file or an SSH private key"},
    {"passphrase-file", "FILE", "the passphrase of age or OpenPGP data, or of an OpenPGP key"},
    {"gpg-homedir", "DIR", "gpg's home folder, in place of GNUPGHOME"},
};

}  // namespace

FlagGroup key_flags() { return {"Keys", kFlags}; }

secrets::KeySettings key_settings(const Arguments& arguments, Session& /*session*/) {
  secrets::KeySettings settings{.identity_files = arguments.values("identity"),
                                .passphrase_file = arguments.value("passphrase-file").value_or(""),
                                .gpg_homedir = arguments.value("gpg-homedir").value_or(""),
                                .ask = [](const std::string& question) { return prompt(question); },
                                .interactive = is_terminal(Stream::kErr)};
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "vault-password-file") settings.vault_passwords.push_back({.source = value});
    if (flag == "vault-id") settings.vault_passwords.push_back(secrets::PasswordSource::parse(value));
  }
  if (arguments.is_set("ask-vault-pass")) settings.vault_passwords.push_back({.source = "prompt"});
  return settings;
}

}  // namespace inlay::cli
