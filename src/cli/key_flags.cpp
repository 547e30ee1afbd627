#include "cli/key_flags.h"

#include "cli/prompt.h"
#include "cli/terminal.h"

namespace inlay::cli {
namespace {

constexpr Flag kKeyFlags[] = {
    {"vault-password-file", "FILE", "An ansible-vault password, or a program that prints it; repeatable",
     "vault-pass-file"},
    {"vault-id", "ID@SOURCE", "A password with its vault id; SOURCE is a file, a program or 'prompt'; repeatable"},
    {"ask-vault-pass", "", "Asks for an ansible-vault password", "ask-vault-password"},
    {"identity", "FILE", "An age identity file or an SSH private key; repeatable"},
    {"passphrase-file", "FILE", "The passphrase of age or OpenPGP data, or of an OpenPGP key"},
    {"gpg-homedir", "DIR", "The home folder of gpg, in place of GNUPGHOME"},
};

}  // namespace

FlagGroup key_flags() { return {"Keys", kKeyFlags}; }

secrets::KeySettings key_settings(const Arguments& arguments) {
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
