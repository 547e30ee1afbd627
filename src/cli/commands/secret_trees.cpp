#include <algorithm>

#include "base/strings.h"
#include "cli/commands/secret.h"
#include "cli/target_flags.h"
#include "cli/terminal.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/git.h"
#include "secrets/tree.h"

namespace inlay::cli {
namespace {

constexpr Flag kRekeyFlags[] = {
    {"new-vault-password-file", "FILE", "The new ansible-vault password, or a program that prints it"},
    {"new-vault-id", "ID@SOURCE", "The new ansible-vault password with its vault id; SOURCE may be 'prompt'"},
    {"only-vault-id", "ID", "Rekeys only the ansible-vault data that has this id"},
    {"new-passphrase-file", "FILE", "The new passphrase, for age or OpenPGP"},
    {"new-passphrase", "", "Asks for the new passphrase"},
    {"add-recipient", "KEY", "Adds a recipient to SOPS files; repeatable"},
    {"remove-recipient", "KEY",
     "Removes a recipient, and lists the files that it may still be able to open; repeatable"},
    kPlainFlag,
    kIgnoreMacFlag,
    kExcludeFlag,
};

constexpr Flag kSecretCheckFlags[] = {
    {"require", "PATTERN", "Files that match must be encrypted; repeatable"},
    {"without-keys", "", "Opens nothing, and only looks for plain files and values"},
    {"staged", "", "Checks what git would commit, not the working tree (default: on under a commit's hook)"},
    kExcludeFlag,
};

/// One line on a terminal that is rewritten, and gone afterwards. The cursor rests at its start, so a prompt covers it.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  void show(const std::string& text) const {
    if (shown_) print(Stream::kErr, fmt::format("{:<40}\r", text));
  }

 private:
  bool shown_ = is_terminal(Stream::kErr);
};

bool any_holds_ansible_vault(const std::vector<secrets::FoundFile>& files, SecretSetup& setup) {
  return std::ranges::any_of(files, [&](const secrets::FoundFile& found) {
    const auto readers =
        secrets::empty_on_error([&] { return secrets::readers_of_file(found, setup.context(found.path)); });
    return readers && readers->formats.contains(secrets::Format::kAnsibleVault);
  });
}

void add_new_secrets(const std::vector<secrets::FoundFile>& files, SecretSetup& setup) {
  const Arguments& arguments = setup.arguments;
  secrets::EncryptionTarget& target = setup.target;
  const std::optional<std::string> file = arguments.value("new-vault-password-file");
  const std::optional<std::string> id = arguments.value("new-vault-id");
  if (file && id) throw Error({.summary = "there are two new passwords", .hint = "give -new-vault-id ID@FILE alone"});
  if (file || id)
    target.password =
        setup.keys.add_password(id ? secrets::PasswordSource::parse(*id) : secrets::PasswordSource{.source = *file});
  if (arguments.value("new-passphrase-file") || arguments.is_set("new-passphrase")) {
    target.passphrase = setup.keys.add_passphrase(arguments.value("new-passphrase-file").value_or(""));
  }
  if (target.format == secrets::Format::kAnsibleVault && !target.password)
    target.password = setup.keys.password_to_encrypt(std::nullopt);
  if (!target.format && !target.names_keys() && setup.keys.settings().interactive &&
      any_holds_ansible_vault(files, setup)) {
    target.password = setup.keys.add_password({target.only_vault_id.value_or(""), "prompt"});
  }
}

secrets::RekeyReport rekey_with_progress(const std::vector<secrets::FoundFile>& files, SecretSetup& setup) {
  const ProgressLine line;
  return secrets::rekey_files(files, setup.context(""), [&](std::string_view step, size_t done, size_t total) {
    line.show(fmt::format("{} {} of {}", step, done, total));
  });
}

/// A SOPS file that no rule matches keeps its readers, whatever the rules now say.
void warn_of_files_without_rule(const std::vector<secrets::FoundFile>& files, SecretSetup& setup) {
  if (setup.target.names_keys() || setup.target.format) return;
  for (const secrets::FileReaders& file : secrets::survey_readers(files, setup.context(""))) {
    if (!file.lacks_rule()) continue;
    report({.summary = "no creation rule matches a file, so it keeps its readers",
            .detail = fmt::format("{}: {}", file.path, join(file.readers.named(setup.keys), ", ")),
            .hint = "add a rule for it to .sops.yaml, or change its readers with -add-recipient and -remove-recipient",
            .severity = Severity::kWarning});
  }
}

void warn_of_rules_with_removed(const std::vector<secrets::FoundFile>& files, SecretSetup& setup) {
  for (const std::string& recipient : setup.target.removed) {
    for (const secrets::sops::CreationRule& rule : secrets::rules_listing(recipient, files, setup.context(""))) {
      const std::string pattern = secrets::sops::text_of(rule.fields["path_regex"]);
      report(
          {.summary = "a creation rule still lists the removed recipient",
           .detail = fmt::format("{}, for {}: {}", rule.place(), pattern.empty() ? "every file" : pattern, recipient),
           .hint = "take it out of that rule, or new files and the next rekey will let it in again",
           .severity = Severity::kWarning});
    }
  }
}

void print_summary(const secrets::RekeyReport& done) {
  std::string text;
  for (const auto& [name, count] : done.gained) text += fmt::format("Added {} to {}.\n", name, counted(count, "file"));
  for (const auto& [name, count] : done.lost)
    text += fmt::format("Removed {} from {}.\n", name, counted(count, "file"));
  const std::string current =
      done.current.empty() ? "" : fmt::format("; {} had the new keys already", counted(done.current.size(), "file"));
  print(Stream::kOut, printable(fmt::format("{}Rekeyed {}{}.\n", text, counted(done.rekeyed.size(), "file"), current)));
}

int rekey(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::vector<secrets::FoundFile> files = secrets::find_files(arguments.operands(), arguments.values("exclude"));
  add_new_secrets(files, setup);
  const secrets::RekeyReport done = rekey_with_progress(files, setup);
  std::vector<std::string> notes;
  notes.reserve(done.passed_over.size());
  for (const std::string& path : done.passed_over)
    notes.push_back(path + " is left as it is: no new key is meant for it");
  if (done.rekeyed.empty() && done.current.empty() && setup.target.removed.empty()) {
    throw Error({.summary = "there is nothing to rekey",
                 .detail = notes.empty() ? "no encrypted file was found" : "",
                 .hint = "give -new-vault-password-file or -recipient, and -format to change the format",
                 .notes = notes});
  }
  for (const std::string& note : notes) print(Stream::kOut, printable(note) + ".\n");
  print_summary(done);
  warn_of_files_without_rule(files, setup);
  warn_of_rules_with_removed(files, setup);
  if (!done.still_open.empty()) throw Error(secrets::still_open_failure(done.still_open));
  return 0;
}

int check(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const bool is_staged = arguments.is_set("staged", secrets::git::is_committing());
  if (is_staged)
    setup.target.sops.staged_configs =
        secrets::git::staged_sops_configs(secrets::sops::named_config(setup.target.sops));
  const auto find = is_staged ? secrets::git::find_staged_files : secrets::find_files;
  const secrets::CheckOptions options{arguments.values("require"), !arguments.is_set("without-keys")};
  const size_t count =
      secrets::check_files(find(paths_or_here(arguments), arguments.values("exclude")), options, setup.context(""));
  print(Stream::kOut,
        fmt::format("{} {}{}, and none that should be encrypted is plain.\n", options.opens ? "Opened" : "Found",
                    counted(count, "encrypted file"), is_staged ? " in git's index" : ""));
  return 0;
}

}  // namespace

std::vector<Command> secret_tree_commands() {
  return {
      {.name = "secret rekey",
       .operands = {"PATH...", 1, Operands::kMany},
       .summary = "Give encrypted files and values new keys, or another format",
       .description =
           "Encrypts each file anew, in place, and also the encrypted values inside plain files. It opens everything "
           "before it writes anything, and you can repeat an interrupted run. If no flag names new keys, a SOPS file "
           "gets those of its creation rule. A SOPS file also gets a new data key, unless you only add readers.",
       .example = "inlay secret rekey -vault-password-file old -new-vault-password-file new inventory roles",
       .flags = with_secret_flags({{"New keys", kRekeyFlags}, target_flags(), sops_writing_flags()}),
       .run = rekey},
      {.name = "secret check",
       .operands = {"[PATH...]", 0, Operands::kMany},
       .summary = "Check that encrypted files open, and that none was left plain",
       .description =
           "Opens every encrypted file and value under each PATH, or the working directory, and prints no\n"
           "plaintext. A file must be encrypted if you name it, if its own name says so (such as .age, .gpg or\n"
           "group_vars/all/vault.yml), or if it matches -require or a path_regex of .sops.yaml.",
       .example = "inlay secret check -require 'secrets/*'",
       .flags = with_secret_flags({{"Checking", kSecretCheckFlags}}),
       .run = check},
  };
}

}  // namespace inlay::cli
