#include <algorithm>

#include "base/counted.h"
#include "base/staged_file.h"
#include "cli/commands/secret_setup.h"
#include "cli/target_flags.h"
#include "cli/terminal.h"
#include "secrets/check.h"
#include "secrets/merge.h"
#include "secrets/rekey.h"
#include "secrets/size_limit.h"

namespace inlay::cli {
namespace {

constexpr Flag kExclude = {"exclude", "PATTERN", "Leaves out the files and folders that match; repeatable"};

constexpr Flag kRekeyFlags[] = {
    {"new-vault-password-file", "FILE", "The new ansible-vault password, or a program that prints it"},
    {"new-vault-id", "ID@SOURCE", "The same with its vault id; SOURCE may be 'prompt'"},
    {"only-vault-id", "ID", "Rekeys only the ansible-vault data that has this id"},
    {"new-passphrase-file", "FILE", "The new passphrase, for age or OpenPGP"},
    {"new-passphrase", "", "Asks for the new passphrase"},
    {"add-recipient", "KEY", "Adds a recipient to SOPS files; repeatable"},
    {"remove-recipient", "KEY", "Removes a recipient from SOPS files; repeatable"},
    kExclude,
};

constexpr Flag kSecretCheckFlags[] = {
    {"require", "PATTERN", "Files that match must be encrypted; repeatable"},
    {"without-keys", "", "Opens nothing, and only looks for plain files"},
    kExclude,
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
    if (secrets::is_large_age(found.path)) return false;
    const auto file =
        secrets::open_encrypted(secrets::read_candidate(found.path).value_or(""), setup.context(found.path));
    return file && file->holds(secrets::Format::kAnsibleVault);
  });
}

void add_new_secrets(const std::vector<secrets::FoundFile>& files, SecretSetup& setup) {
  const Arguments& arguments = setup.arguments;
  secrets::Target& target = setup.target;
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

int rekey(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::vector<secrets::FoundFile> files = secrets::find_files(arguments.operands(), arguments.values("exclude"));
  add_new_secrets(files, setup);
  const secrets::RekeyReport done = rekey_with_progress(files, setup);
  std::vector<std::string> notes;
  notes.reserve(done.passed_over.size());
  for (const std::string& path : done.passed_over)
    notes.push_back(path + " is left as it is: no new key is meant for it");
  if (done.rekeyed.empty() && done.current.empty()) {
    throw Error({.summary = "there is nothing to rekey",
                 .detail = notes.empty() ? "no encrypted file was found" : "",
                 .hint = "give -new-vault-password-file or -recipient, and -format to change the format",
                 .notes = notes});
  }
  for (const std::string& note : notes) print(Stream::kOut, printable(note) + ".\n");
  const std::string current =
      done.current.empty() ? "" : fmt::format("; {} had the new keys already", counted(done.current.size(), "file"));
  print(Stream::kOut, fmt::format("Rekeyed {}{}.\n", counted(done.rekeyed.size(), "file"), current));
  return 0;
}

int check(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::vector<std::string> paths =
      arguments.operands().empty() ? std::vector<std::string>{"."} : arguments.operands();
  const secrets::CheckOptions options{arguments.values("require"), !arguments.is_set("without-keys")};
  const size_t count =
      secrets::check_files(secrets::find_files(paths, arguments.values("exclude")), options, setup.context(""));
  print(Stream::kOut, fmt::format("{} {}, and none that should be encrypted is plain.\n",
                                  options.opens ? "Opened" : "Found", counted(count, "encrypted file")));
  return 0;
}

int merge(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::vector<std::string>& paths = arguments.operands();
  const secrets::FileContext context = setup.context(paths.size() > 3 ? paths[3] : paths[1]);
  secrets::naming(context.name, [&] {
    write_file(paths[1], secrets::merge_sops({read_file(paths[0]), read_file(paths[1]), read_file(paths[2])}, context));
  });
  return 0;
}

}  // namespace

std::vector<Command> secret_tree_commands() {
  return {
      {.name = "secret rekey",
       .operands = {"PATH...", 1, Operands::kMany},
       .summary = "Give encrypted files and values new keys, or another format",
       .description =
           "Encrypts each file anew, in place, inline values included. Everything is opened before anything is\n"
           "written, and an interrupted run can be run again. A SOPS file always gets a new data key, and with\n"
           "no flag the keys of its creation rule.",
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
      {.name = "secret merge",
       .operands = {"BASE OURS THEIRS [NAME]", 3, 4},
       .summary = "Merge two changes to a SOPS file, as git's merge driver",
       .description =
           "Writes to OURS the changes that it and THEIRS made to BASE, with a valid MAC. When both changed one\n"
           "value it names the key, leaves OURS as it is and fails.",
       .example = "git config merge.sops.driver 'inlay secret merge %O %A %B %P'",
       .flags = with_secret_flags({}),
       .run = merge},
  };
}

}  // namespace inlay::cli
