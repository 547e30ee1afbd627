#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/file.h"
#include "base/process.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "cli/commands/secret.h"
#include "cli/terminal.h"
#include "secrets/cipher/cipher.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/git.h"
#include "secrets/tree.h"

namespace inlay::cli {
namespace {

constexpr Flag kGitSetupFlags[] = {
    {"hook", "", "Installs a pre-commit hook too, which runs 'inlay secret check -without-keys'"},
    kExcludeFlag,
};

int merge(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::vector<std::string>& paths = arguments.operands();
  const secrets::FileContext context = setup.context(paths.size() > 3 ? paths[3] : paths[1]);
  secrets::naming(context.name, [&] {
    write_file(paths[1], secrets::merge_sops({read_file(paths[0]), read_file(paths[1]), read_file(paths[2])}, context));
  });
  return 0;
}

/// One line for each reader, so that a diff shows who came and who went.
std::string reader_lines(const secrets::Readers& readers, secrets::Keyring& keys) {
  std::set<std::string> lines;
  for (const std::string& reader : readers.named(keys)) lines.insert(fmt::format("# reader: {}\n", reader));
  for (const std::string& phrase : readers.unnamed()) lines.insert(fmt::format("# readers: {}\n", phrase));
  for (size_t i = 0; readers.groups.size() > 1 && i < readers.groups.size(); ++i) {
    lines.insert(fmt::format("# readers of group {}, with {} groups needed: {}\n", i + 1, readers.threshold,
                             join(readers.groups[i], ", ")));
  }
  return join(lines, "");
}

/// Gives nothing for a plain file.
std::optional<std::string> text_for_diff(const secrets::FileContext& context) {
  const secrets::FoundFile found{context.name, false};
  const Override quiet = context.keys.limit_asking(secrets::Asking::kByProgramsOnly);
  if (secrets::is_large_age(found.path)) {
    return reader_lines(*secrets::readers_of_file(found, context), context.keys) +
           secrets::stand_in_for(secrets::read_start(found.path)) + "\n";
  }
  const auto file = secrets::open_found(found, context);
  if (!file) return std::nullopt;
  const std::string text = file->plaintext_or_masked();
  const bool is_binary = text.find('\0') != std::string::npos;
  return reader_lines(file->readers(), context.keys) +
         (is_binary ? fmt::format("{}, {}", counted(text.size(), "byte"), file->masked()) : text);
}

/// When the configuration does not load, the keys of the environment still serve.
std::optional<std::string> text_with_any_keys(const Arguments& arguments, const std::string& path) {
  std::optional<SecretSetup> setup;
  try {
    setup.emplace(arguments);
  } catch (Error& error) {
    error.diagnostics().front().severity = Severity::kWarning;
    report(error.first());
  }
  if (setup) return text_for_diff(setup->context(path));
  return text_for_diff(
      {path, *secrets::make_keyring({.trusts_local_ansible_cfg = false}), secrets::EncryptionTarget()});
}

/// git gives up the whole diff or log when this fails, so a file that cannot be understood is shown as it is.
int textconv(const Arguments& arguments) {
  const std::string& path = arguments.operands()[0];
  std::optional<std::string> text;
  try {
    text = text_with_any_keys(arguments, path);
  } catch (const Error& error) {
    print(Stream::kOut, fmt::format("# not opened: {}\n", error.first().summary.view()));
  }
  if (text) {
    print(Stream::kOut, *text);
  } else if (::access(path.c_str(), R_OK) == 0 && !is_folder(path)) {
    auto stream = secrets::ByteStream::of_file(path);
    while (!stream.peek(1).empty()) print(Stream::kOut, stream.take(secrets::kStartBytes));
  }
  return 0;
}

/// Gives `inlay` if PATH finds this program by that name, which survives a move. Otherwise it gives the whole path.
std::string own_command() {
  std::error_code ignored;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const bool is_on_path = std::filesystem::equivalent(find_program("inlay").value_or(""), self, ignored);
  return is_on_path || self.empty() ? "inlay" : shell_word(self.string());
}

/// Gives the flags that name keys or a configuration, as git's commands need them in any folder.
std::string flags_for_git(const Arguments& arguments) {
  std::string text;
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "hook" || flag == "exclude") continue;
    const bool is_path = flag == "identity" || flag == "config" || flag.ends_with("-file") ||
                         flag.ends_with("-homedir") || flag.ends_with("-config");
    const size_t source = flag == "vault-id" ? value.find('@') + 1 : 0;
    const bool names_file = is_path || (flag == "vault-id" && value.substr(source) != "prompt");
    const std::string word = names_file ? value.substr(0, source) + absolute_path(value.substr(source)) : value;
    text += fmt::format(" -{}={}", flag, shell_word(word));
  }
  return text;
}

/// Gives a pattern of `.gitattributes` that matches this one path.
std::string pattern_for(std::string_view path) {
  std::string pattern = "/";
  for (const char c : path)
    pattern.append(std::string_view("*?[\\").find(c) != std::string::npos ? "\\" : "").push_back(c);
  if (pattern.find_first_of(" \t\r\n\"") == std::string::npos) return pattern;
  for (const auto& [plain, escaped] : {std::pair("\\", "\\\\"), {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}}) {
    pattern = replace_all(pattern, plain, escaped);
  }
  return '"' + pattern + '"';
}

/// git merges inline values by itself. It can merge nothing in a file that is one message, and must not change one.
std::string_view attributes_for(const std::string& path, const secrets::Readers& readers) {
  if (readers.formats.contains(secrets::Format::kSops)) return "diff=inlay merge=inlay";
  return secrets::cipher_of(secrets::read_start(path)) != nullptr ? "diff=inlay -merge -text" : "diff=inlay";
}

/// Gives the number of files that had no attributes yet.
size_t add_attributes(const std::vector<secrets::FileReaders>& files, const std::string& top) {
  const std::string path = path_from(top, ".gitattributes");
  std::string text = read_file_if_present(path).value_or("");
  const std::string newline(secrets::newline_of(text));
  size_t added = 0;
  for (const secrets::FileReaders& file : files) {
    const std::string_view attributes = attributes_for(file.path, file.readers);
    const std::string known = secrets::git::run({"check-attr", "diff", "merge", "--", file.path});
    const bool has_merge = attributes.find("merge=") == std::string::npos || known.ends_with(": merge: inlay\n");
    if (has_merge && known.find(": diff: inlay\n") != std::string::npos) continue;
    if (!text.empty() && !text.ends_with('\n')) text += newline;
    const std::string relative = std::filesystem::path(absolute_path(file.path)).lexically_relative(top);
    text += fmt::format("{} {}{}", pattern_for(relative), attributes, newline);
    ++added;
  }
  if (added > 0) write_file(path, text, {.new_file_mode = 0644});
  return added;
}

void install_hook(const Arguments& arguments) {
  const std::string path(trim_end(secrets::git::run({"rev-parse", "--git-path", "hooks/pre-commit"}), "\n"));
  std::string command = own_command() + " secret check -staged -without-keys";
  for (const std::string& pattern : arguments.values("exclude")) command += " -exclude=" + shell_word(pattern);
  const std::optional<std::string> old = read_file_if_present(path);
  if (old && old->find(" secret check") != std::string::npos) return;
  if (old) {
    throw Error({.summary = "the repository has a pre-commit hook already",
                 .detail = path,
                 .hint = "add 'inlay secret check -staged -without-keys' to it"});
  }
  std::error_code ignored;
  std::filesystem::create_directories(folder_of(path), ignored);
  write_file(path, fmt::format("#!/bin/sh\nexec {}\n", command), {.new_file_mode = 0755});
  print(Stream::kOut, printable(fmt::format("Installed the hook {}.\n", path)));
}

int git_setup(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::string top(trim_end(secrets::git::run({"rev-parse", "--show-toplevel"}), "\n"));
  const std::vector<secrets::FileReaders> files = secrets::survey_readers(
      secrets::find_files(paths_or_here(arguments), arguments.values("exclude")), setup.context(""));
  const std::string flags = flags_for_git(arguments);
  const std::string driver = replace_all(fmt::format("{} secret merge{}", own_command(), flags), "%", "%%");
  const std::pair<const char*, std::string> settings[] = {
      {"diff.inlay.textconv", fmt::format("{} secret textconv{} --", own_command(), flags)},
      // The cache would store plaintext in the repository.
      {"diff.inlay.cachetextconv", "false"},
      {"merge.inlay.name", "inlay's merge of SOPS files"},
      {"merge.inlay.driver", driver + " -- %O %A %B %P"},
  };
  for (const auto& [name, value] : settings) secrets::git::run({"config", "--local", name, value});
  const size_t added = add_attributes(files, top);
  print(
      Stream::kOut,
      fmt::format("Set git up for {}{}.\n", counted(files.size(), "encrypted file"),
                  added > 0 ? fmt::format(", and added {} to .gitattributes: commit it", counted(added, "line")) : ""));
  if (arguments.is_set("hook")) install_hook(arguments);
  return 0;
}

}  // namespace

std::vector<Command> secret_git_commands() {
  return {
      {.name = "secret git-setup",
       .operands = {"[PATH...]", 0, Operands::kMany},
       .summary = "Make git show and merge encrypted files",
       .description =
           "Adds a line to .gitattributes for each encrypted file under PATH, or the working directory, and sets\n"
           "this clone's diff and merge drivers. They get the key flags that you give here. Run it in each clone,\n"
           "and again when there are new encrypted files.",
       .example = "inlay secret git-setup -hook",
       .flags = with_secret_flags({{"Setting up", kGitSetupFlags}}),
       .run = git_setup},
      {.name = "secret textconv",
       .operands = {"FILE", 1, 1},
       .summary = "Print a file for git diff",
       .description =
           "Prints the readers of FILE and its plaintext. Without a key, each value shows as a short hash of its\n"
           "ciphertext, so that a diff names those that changed. A plain file is passed through. It never fails.",
       .example = "git config diff.inlay.textconv 'inlay secret textconv'",
       .flags = with_secret_flags({}),
       .run = textconv},
      {.name = "secret merge",
       .operands = {"BASE OURS THEIRS [NAME]", 3, 4},
       .summary = "Merge two changes to a SOPS file, as git's merge driver",
       .description = "Merges the changes that OURS and THEIRS each made to BASE, and writes the result to OURS with a "
                      "valid MAC. If both changed the same value, it names that key, leaves OURS as it is, and fails. "
                      "'inlay secret edit' then shows both sides.",
       .example = "git config merge.inlay.driver 'inlay secret merge %O %A %B %P'",
       .flags = with_secret_flags({}),
       .run = merge},
  };
}

}  // namespace inlay::cli
